ENTRY(injected_entry)

SECTIONS
{
	injected_image = .;
	.text : { *(.text.entry) *(.text .text.*) *(.rodata .rodata.*) }
	.data : { *(.data .data.*) *(.got .got.*) }
	.rela : { *(.rela.*) }
	.bss ALIGN(4096) : { *(.bss .bss.*) *(COMMON) }
	/DISCARD/ : { *(.eh_frame) *(.note.*) *(.comment) }
}

ASSERT(SIZEOF(.data) == 0 && SIZEOF(.rela) == 0, "nothing initialises or relocates the image's data")
ASSERT(ADDR(.bss) + SIZEOF(.bss) <= 60K, "the image runs into its stack")
