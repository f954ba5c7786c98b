/*
 * cpu.h
 *		Picks the instruction set that kernels run with.
 *
 * A file named *_kernels.c is compiled once per instruction set, at -O3.  It
 * keeps its functions static and exports one table of them:
 *
 *	foo_kernels.h:	KERNELS_DECLARE(FooKernels, foo_kernels)
 *	foo_kernels.c:	const FooKernels KERNELS_DEFINE(foo_kernels) = {...};
 *	callers:		foo_kernels()->member(...)
 */
#ifndef DRILL_CPU_H
#define DRILL_CPU_H

typedef enum Isa
{
	ISA_BASELINE,
	ISA_AVX2,
	ISA_AVX512
} Isa;

/* The best that this processor has, until a test lowers it to compare variants. */
extern Isa cpu_isa;

Isa cpu_best_isa(void);
const char *cpu_isa_name(Isa isa);

#ifdef __x86_64__
#define KERNELS_DECLARE(Table, name)                                                               \
	extern const Table name##_baseline, name##_avx2, name##_avx512;                                \
	static inline const Table *name(void)                                                          \
	{                                                                                              \
		if (cpu_isa == ISA_BASELINE)                                                               \
			return &name##_baseline;                                                               \
		return cpu_isa == ISA_AVX2 ? &name##_avx2 : &name##_avx512;                                \
	}
#else
#define KERNELS_DECLARE(Table, name)                                                               \
	extern const Table name##_baseline;                                                            \
	static inline const Table *name(void)                                                          \
	{                                                                                              \
		return &name##_baseline;                                                                   \
	}
#endif

#ifndef KERNEL_ISA
#define KERNEL_ISA baseline
#endif
#define KERNELS_DEFINE(name) KERNELS_JOIN(name, KERNEL_ISA)
#define KERNELS_JOIN(name, isa) KERNELS_PASTE(name, isa)
#define KERNELS_PASTE(name, isa) name##_##isa

#endif
