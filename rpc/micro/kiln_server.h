/* Lets `kiln run --rpc-serial` drive the model in a board's firmware. It needs no heap, library or interrupts.
 *
 * Compile kiln_server.c and the model's C file, the latter with -DKILN_SERVE. Define the two kiln_board functions, and
 * hand each byte from the serial line to kiln_server_receive. */
#ifndef KILN_SERVER_H
#define KILN_SERVER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sends one byte, after waiting for room. */
void kiln_board_write(uint8_t byte);

/* A clock that never runs backwards. */
uint64_t kiln_board_nanoseconds(void);

/* When this completes a request, it carries that out and answers before it returns. Bytes may be lost meanwhile. */
void kiln_server_receive(uint8_t byte);

/* The rest is between the server and the model's C file. */

struct kiln_tensor {
  void* data;
  uint32_t bytes;
};

struct kiln_served_model {
  const char* fingerprint;
  int32_t (*run)(void);
  const struct kiln_tensor* tensors; /* The inputs, and then the outputs. */
  uint32_t input_count, output_count;
  const uint8_t* answers; /* The messages Loaded and Outputs, which never change. */
  uint32_t loaded_bytes, outputs_bytes;
  uint64_t* marks; /* Room for the start of each step, and the end of the last. */
  uint32_t step_count;
};

extern const struct kiln_served_model kiln_served_model;

void kiln_server_mark(uint32_t step);

#ifdef __cplusplus
}
#endif

#endif
