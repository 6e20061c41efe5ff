// The flame graph's script and style sheet, as strings.
	.section .rodata
	.globl flame_script, flame_style
	.hidden flame_script, flame_style
flame_script:
	.incbin SCRIPT_PATH
	.byte 0
flame_style:
	.incbin STYLE_PATH
	.byte 0

	.section .note.GNU-stack, "", @progbits
