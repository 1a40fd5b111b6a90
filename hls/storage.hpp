// Says which kind of cell an array is made of, where that must not be left to Vitis.
//
// A pragma cannot take that from a template's parameter, so there is a function for each kind, and a type chooses.
#pragma once

#include <type_traits>

namespace xf {

template <bool ULTRA>
using InUltraRam = std::integral_constant<bool, ULTRA>;

template <typename Memory>
void bind_storage(Memory& memory, InUltraRam<false>) {
#pragma HLS INLINE
}

// One port writes, and the other reads.
template <typename Memory>
void bind_storage(Memory& memory, InUltraRam<true>) {
#pragma HLS INLINE
#pragma HLS BIND_STORAGE variable = memory type = ram_s2p impl = uram
}

}  // namespace xf
