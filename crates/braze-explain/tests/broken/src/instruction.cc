void Multiply() { asm("vfuturemul %xmm0, %xmm1"); }
