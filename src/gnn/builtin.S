// The shipped model, as the bytes from gnn_builtin_start to gnn_builtin_end.
	.section .rodata
	.globl gnn_builtin_start, gnn_builtin_end
	.hidden gnn_builtin_start, gnn_builtin_end
gnn_builtin_start:
	.incbin WEIGHTS_PATH
gnn_builtin_end:

	.section .note.GNU-stack, "", @progbits
