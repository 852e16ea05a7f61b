MEMORY {
  FLASH (rx) : ORIGIN = 0, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}

ENTRY(reset)

SECTIONS {
  .text : {
    LONG(ORIGIN(RAM) + LENGTH(RAM))
    KEEP(*(.vectors))
    *(.text*)
    *(.rodata*)
    . = ALIGN(8);
  } > FLASH
  .data : ALIGN(8) {
    data_start = .;
    *(.data*)
    . = ALIGN(4);
    data_end = .;
  } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  .bss : {
    *(.bss*)
    . = ALIGN(4);
    bss_end = .;
  } > RAM
  /DISCARD/ : { *(.ARM.exidx*) }
}
