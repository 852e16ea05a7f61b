#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void kiln_board_write(uint8_t byte);
uint64_t kiln_board_nanoseconds(void);
uint8_t board_read(void);

/* The firmware's own code. */
void board_main(void);

#endif
