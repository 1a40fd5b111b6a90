// Says which kind of cell an array is made of, where that must not be left to Vitis.
//
// A pragma cannot take that from a template's parameter, so there is a function for each kind, and a type chooses.
#pragma once

#include <type_traits>

namespace xf {

// One port writes and the other reads. Only in PAIRED_ULTRA_RAM does each do both.
enum Storage { ANY_STORAGE, LUT_RAM, BLOCK_RAM, ULTRA_RAM, PAIRED_ULTRA_RAM };

template <Storage STORAGE>
using StoredIn = std::integral_constant<Storage, STORAGE>;

template <bool ULTRA>
using InUltraRam = StoredIn<ULTRA ? ULTRA_RAM : ANY_STORAGE>;

template <typename Memory>
void bind_storage(Memory& memory, StoredIn<ANY_STORAGE>) {
#pragma HLS INLINE
}

template <typename Memory>
void bind_storage(Memory& memory, StoredIn<LUT_RAM>) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = memory type = ram_s2p impl = lutram
}

template <typename Memory>
void bind_storage(Memory& memory, StoredIn<BLOCK_RAM>) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = memory type = ram_s2p impl = bram
}

template <typename Memory>
void bind_storage(Memory& memory, StoredIn<ULTRA_RAM>) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = memory type = ram_s2p impl = uram
}

template <typename Memory>
void bind_storage(Memory& memory, StoredIn<PAIRED_ULTRA_RAM>) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = memory type = ram_t2p impl = uram
}

}  // namespace xf
