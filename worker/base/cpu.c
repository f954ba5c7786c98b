/*
 * cpu.c
 *		Picks the instruction set that kernels run with.
 */
#include "base/cpu.h"

Isa cpu_isa;

Isa
cpu_best_isa(void)
{
#ifdef __x86_64__
	__builtin_cpu_init();
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
		!__builtin_cpu_supports("fma"))
		return ISA_BASELINE;
	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512cd") ||
		!__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
		return ISA_AVX2;
	return ISA_AVX512;
#else
	return ISA_BASELINE;
#endif
}

__attribute__((constructor)) static void
choose_isa(void)
{
	cpu_isa = cpu_best_isa();
}

const char *
cpu_isa_name(Isa isa)
{
	static const char *const names[] = {"baseline", "AVX2", "AVX-512"};

	return names[isa];
}
