#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ pointers+0(FP), SI
	MOVQ count+8(FP), CX

next:
	DECQ       CX
	JLT        done
	MOVQ       (SI)(CX*8), AX
	PREFETCHT0 (AX)
	JMP        next

done:
	RET
