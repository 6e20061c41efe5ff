// The page's script and style sheet, and their hashes, as strings.
	.section .rodata
	.globl page_script, page_style, page_script_hash, page_style_hash
	.hidden page_script, page_style, page_script_hash, page_style_hash
page_script:
	.incbin SCRIPT_PATH
	.byte 0
page_style:
	.incbin STYLE_PATH
	.byte 0
page_script_hash:
	.incbin SCRIPT_HASH_PATH
	.byte 0
page_style_hash:
	.incbin STYLE_HASH_PATH
	.byte 0

	.section .note.GNU-stack, "", @progbits
