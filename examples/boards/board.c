/* Start-up, a serial port and a clock for Arm's MPS2 AN386 (Cortex-M4) and MPS3 AN547 (Cortex-M55), as QEMU has them.
 */
#include "board.h"

#ifdef __ARM_ARCH_8_1M_MAIN__
enum { kUartAddress = 0x49303000, kQuarterNanosecondsPerTick = 125 };
#else
enum { kUartAddress = 0x40004000, kQuarterNanosecondsPerTick = 160 };
#endif

enum { kIsSending = 1, kHasReceived = 2, kTickBits = 24 };

static volatile struct {
  uint32_t data, state, control, interrupts, divider;
}* const uart = (void*)kUartAddress;

static volatile struct {
  uint32_t control, reload, value;
}* const systick = (void*)0xe000e010;

static volatile uint32_t* const reset_control = (void*)0xe000ed0c;
static volatile uint32_t* const coprocessor_access = (void*)0xe000ed88;

static volatile uint32_t wraps;

void kiln_board_write(uint8_t byte) {
  while (uart->state & kIsSending) {
  }
  uart->data = byte;
}

uint8_t board_read(void) {
  while (!(uart->state & kHasReceived)) {
  }
  return (uint8_t)uart->data;
}

/* The counter may have wrapped just before its interrupt is taken. */
uint64_t kiln_board_nanoseconds(void) {
  static uint64_t latest;
  const uint64_t whole = (uint64_t)wraps << kTickBits;
  uint64_t ticks = whole + (systick->reload - systick->value);
  if (ticks < latest) ticks += 1 << kTickBits;
  latest = ticks;
  return ticks * kQuarterNanosecondsPerTick / 4;
}

static void count_wrap(void) { ++wraps; }

static void halt(void) {
  for (;;) {
  }
}

/* So that a client hears of a fault, and does not wait for the run to end. */
static void restart(void) {
  *reset_control = 0x05fa0004;
  halt();
}

/* From board.ld. */
extern uint32_t data_image[], data_start[], data_end[], bss_end[];

void reset(void) {
  *coprocessor_access |= 0xf << 20;
  __asm__ volatile("dsb; isb");
  const uint32_t* from = data_image;
  for (volatile uint32_t* to = data_start; to < bss_end; ++to) *to = to < data_end ? *from++ : 0;
  systick->reload = (1 << kTickBits) - 1;
  systick->value = 0;
  systick->control = 7;
  uart->divider = 16;
  uart->control = 3;
  board_main();
  halt();
}

/* After the stack's address, which board.ld puts first. */
__attribute__((section(".vectors"), used)) static void (*const vectors[15])(void) = {
    reset, halt, restart, halt, halt, halt, halt, halt, halt, halt, halt, halt, halt, halt, count_wrap};
