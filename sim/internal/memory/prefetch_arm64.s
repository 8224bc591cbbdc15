#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD pointers+0(FP), R0
	MOVD count+8(FP), R1

next:
	CBZ  R1, done
	SUB  $1, R1
	MOVD (R0)(R1<<3), R2
	PRFM (R2), PLDL1KEEP
	B    next

done:
	RET
