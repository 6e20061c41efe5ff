// The example configuration, as the string accel_config_template.
	.section .rodata
	.globl accel_config_template
	.hidden accel_config_template
accel_config_template:
	.incbin TEMPLATE_PATH
	.byte 0

	.section .note.GNU-stack, "", @progbits
