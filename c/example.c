// Runs this build on Linux. A new build replaces this file, so start your own program from a copy: `make NAME`
// compiles NAME.c with the driver.
#define _POSIX_C_SOURCE 200809L  // for getopt

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "xnorflow_linux.h"
#include "xnorflow_model.h"

enum { BOARD_FAULT = 1, BAD_INPUT = 2 };  // exit statuses

#define MOST_PORTS (XF_INPUTS + XF_OUTPUTS + XF_CORE_INPUTS + XF_CORE_OUTPUTS)

static const char USAGE[] =
    "Usage: example [OPTION]...                       the self-test\n"
    "       example [OPTION]... INPUT... OUTPUT...    a file for each input, and then for each output\n"
    "Files hold bare frames in their port's type, as NumPy's tofile writes them. xnorflow_model.h lists the ports.\n"
    "  -i         the core's integers, without the host's steps\n"
    "  -t FILE    the self-test's data (self_test.bin)\n"
    "  -w FILE    the weights, if this build loads any (weights.bin)\n"
    "  -s FILE    the streamed weights, if it has any (streamed.bin)\n"
    "  -b NAME    the buffer of u-dma-buf (udmabuf0)\n"
    "  -r FOLDER  the folder that holds dev/ and sys/ (/)\n";

static int complain_of(const char *file) {
  fprintf(stderr, "%s: %s\n", file, strerror(errno));
  return BAD_INPUT;
}

// Prints the driver's error or warning, and gives the exit status.
static int report(const xf_accelerator *accelerator, xf_status status) {
  if (accelerator->message[0]) fprintf(stderr, "%s\n", accelerator->message);
  if (status == XF_OK) return EXIT_SUCCESS;
  const bool is_bad_input = status == XF_BAD_FRAMES || status == XF_BAD_SETTING || status == XF_UNSUPPORTED;
  return is_bad_input ? BAD_INPUT : BOARD_FAULT;
}

// The caller frees the content. NULL is a failure, whose cause is in errno.
static void *read_file(const char *name, size_t *bytes) {
  FILE *file = fopen(name, "rb");
  if (!file) return NULL;
  char *content = NULL;
  *bytes = 0;
  for (size_t room = BUFSIZ; !feof(file); room *= 2) {
    char *larger = realloc(content, room);
    if (larger) {
      content = larger;
      *bytes += fread(content + *bytes, 1, room - *bytes, file);
    }
    if (!larger || ferror(file)) {
      free(content);
      content = NULL;
      break;
    }
  }
  fclose(file);
  return content;
}

static int write_file(const char *name, const xf_output *output) {
  FILE *file = fopen(name, "wb");
  if (!file) return complain_of(name);
  const bool is_whole = fwrite(output->data, xf_size_of(output->type), output->elements, file) == output->elements;
  return fclose(file) == 0 && is_whole ? EXIT_SUCCESS : complain_of(name);
}

static int self_test(xf_accelerator *accelerator, const char *name) {
  size_t bytes;
  void *data = read_file(name, &bytes);
  if (!data) return complain_of(name);
  const int status = report(accelerator, xf_self_test(accelerator, data, bytes));
  free(data);
  if (status == EXIT_SUCCESS) puts("The self-test passed.");
  return status;
}

// The caller frees `*content`.
static int read_input(const char *name, const xf_port *port, xf_input *input, void **content) {
  size_t bytes;
  *content = read_file(name, &bytes);
  if (!*content) return complain_of(name);
  const size_t size = xf_size_of(port->type);
  if (bytes >= 6 && memcmp(*content, "\x93NUMPY", 6) == 0) {
    fprintf(stderr, "%s is in NumPy's format. Write its bare frames with tofile.\n", name);
    return BAD_INPUT;
  }
  if (bytes == 0 || bytes % (port->elements * size)) {
    fprintf(stderr, "%s must hold whole frames of %zu bytes, and has %zu.\n", name, port->elements * size, bytes);
    return BAD_INPUT;
  }
  *input = (xf_input){port->type, *content, bytes / size};
  return EXIT_SUCCESS;
}

// `arrays` gets what is allocated, for the caller to free.
static int run_files(xf_accelerator *accelerator, bool integers, char **names, size_t count, void **arrays) {
  const xf_ports sources = integers ? xf_this_model.core_inputs : xf_this_model.inputs;
  const xf_ports results = integers ? xf_this_model.core_outputs : xf_this_model.outputs;
  if (!integers && xf_this_model.unsupported) {
    fprintf(stderr, "The C driver cannot do this model's work on the host, which has %s. Use -i.\n",
            xf_this_model.unsupported);
    return BAD_INPUT;
  }
  if (count != sources.count + results.count) {
    fprintf(stderr, "Give %zu files to read, and then %zu to write.\n%s", sources.count, results.count, USAGE);
    return BAD_INPUT;
  }

  xf_input inputs[MOST_PORTS] = {{XF_FLOAT32, NULL, 0}};
  for (size_t index = 0; index < sources.count; index++) {
    const int status = read_input(*names++, &sources.at[index], &inputs[index], arrays++);
    if (status != EXIT_SUCCESS) return status;
  }

  const size_t frames = inputs[0].elements / sources.at[0].elements;
  xf_output outputs[MOST_PORTS] = {{XF_FLOAT32, NULL, 0}};
  for (size_t index = 0; index < results.count; index++) {
    const xf_port *port = &results.at[index];
    arrays[index] = calloc(frames, port->elements * xf_size_of(port->type));
    if (!arrays[index]) return complain_of(names[index]);
    outputs[index] = (xf_output){port->type, arrays[index], frames * port->elements};
  }

  int status = report(accelerator, (integers ? xf_run_core : xf_predict)(accelerator, inputs, outputs));
  for (size_t index = 0; index < results.count && status == EXIT_SUCCESS; index++) {
    status = write_file(names[index], &outputs[index]);
  }
  if (status == EXIT_SUCCESS) {
    const xf_counters *counted = &accelerator->counters;
    printf("%zu frames in %" PRIu64 " cycles. Memory was behind in %" PRIu64 " going in, and %" PRIu64 " coming out.\n",
           frames, counted->cycles, counted->input_waits, counted->output_waits);
  }
  return status;
}

static int run(xf_accelerator *accelerator, bool integers, char **names, size_t count) {
  void *arrays[MOST_PORTS] = {NULL};
  const int status = run_files(accelerator, integers, names, count, arrays);
  for (size_t index = 0; index < MOST_PORTS; index++) free(arrays[index]);
  return status;
}

int main(int argc, char **argv) {
  xf_linux_options options = {NULL, NULL};
  const char *test_file = "self_test.bin";
  const char *weights_file = "weights.bin";
  const char *streamed_file = "streamed.bin";
  bool integers = false;
  for (int option; (option = getopt(argc, argv, "it:w:s:b:r:")) != -1;) {
    switch (option) {
      case 'i': integers = true; break;
      case 't': test_file = optarg; break;
      case 'w': weights_file = optarg; break;
      case 's': streamed_file = optarg; break;
      case 'b': options.buffer = optarg; break;
      case 'r': options.root = optarg; break;
      default: fputs(USAGE, stderr); return BAD_INPUT;
    }
  }

  size_t weights_bytes = 0;
  void *weights = XF_WEIGHTS_BYTES ? read_file(weights_file, &weights_bytes) : NULL;
  if (XF_WEIGHTS_BYTES && !weights) return complain_of(weights_file);
  size_t streamed_bytes = 0;
  void *streamed = XF_STREAMED_BYTES ? read_file(streamed_file, &streamed_bytes) : NULL;
  if (XF_STREAMED_BYTES && !streamed) {
    const int status = complain_of(streamed_file);
    free(weights);
    return status;
  }
  const xf_options settings = {
      .weights = weights, .weights_bytes = weights_bytes, .streamed = streamed, .streamed_bytes = streamed_bytes};

  xf_linux board;
  if (xf_linux_open(&board, &xf_this_model, &options) != XF_OK) {
    fprintf(stderr, "%s\n", board.message);
    free(weights);
    free(streamed);
    return BOARD_FAULT;
  }
  xf_accelerator accelerator;
  int status = report(&accelerator, xf_open(&accelerator, &xf_this_model, &board.platform, &settings));
  free(streamed);
  if (status == EXIT_SUCCESS) {
    const size_t files = (size_t)(argc - optind);
    status = files ? run(&accelerator, integers, argv + optind, files) : self_test(&accelerator, test_file);
  }
  xf_linux_close(&board);
  free(weights);
  return status;
}
