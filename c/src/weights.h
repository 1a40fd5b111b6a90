// Checks the files of weights, and fills the core's loaded tables in one run of the shell that moves no frame.
#ifndef XF_WEIGHTS_H
#define XF_WEIGHTS_H

#include "details.h"

// Fails if the weights are missing, damaged or another build's, or if the memory cannot hold them. It touches no board.
xf_status xf_check_weights(xf_accelerator *accelerator);

// The same for streamed weights, and for one frame beside them.
xf_status xf_check_streamed(xf_accelerator *accelerator, const xf_options *options);

// Unless they are constants, or loaded already. The shell must be idle. They pass through the memory of the frames.
xf_status xf_load_weights(xf_accelerator *accelerator);

#endif
