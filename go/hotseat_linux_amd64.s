// Calls a C function on the goroutine's stack. The prologue's check leaves 800 bytes below the
// frame, and the listener takes less than half of that.
TEXT ·callListener(SB), 0, $8-32
	MOVQ	listener+0(FP), AX
	MOVQ	at+8(FP), DI
	MOVQ	name_base+16(FP), SI
	MOVQ	name_len+24(FP), DX
	// C wants the stack aligned to 16 bytes, and Go aligns it to 8.
	MOVQ	SP, CX
	TESTQ	$8, CX
	JNZ	unaligned
	CALL	AX
	RET
unaligned:
	PUSHQ	CX
	CALL	AX
	POPQ	CX
	RET
