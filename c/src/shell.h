// The shell's registers: starting a run, waiting for it, stopping it, and saying what went wrong.
#ifndef XF_SHELL_H
#define XF_SHELL_H

#include "banks.h"

// Fails unless the FPGA holds this build. Another program may have loaded its own at any time.
xf_status xf_identify(xf_accelerator *accelerator);

// What the last driver to load a writable build has noted of its weights. It is 0 until one has finished.
uint32_t xf_loaded_mark(const xf_accelerator *accelerator);
void xf_set_loaded_mark(const xf_accelerator *accelerator, uint32_t mark);

// The shell must be idle.
void xf_start(const xf_accelerator *accelerator, const xf_chunk *chunk);

// Returns when the chunk's outputs are in memory, and adds the run to the counters.
xf_status xf_wait(xf_accelerator *accelerator, const xf_chunk *chunk);

// Ends any run, and says whether the shell has let go of memory.
bool xf_stop(const xf_accelerator *accelerator);

#endif
