/* Firmware that does nothing but serve its model to `kiln run --rpc-serial`. */
#include "board.h"
#include "kiln_server.h"

void board_main(void) {
  for (;;) kiln_server_receive(board_read());
}
