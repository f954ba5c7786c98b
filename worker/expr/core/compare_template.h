/*
 * compare_template.h
 *		A CompareKernel called NAME, for values of TYPE that EQUAL and LESS compare.
 */
#define COMPARE_ALL(b_value)                                                                       \
	if (test.relation == RELATION_EQUAL)                                                           \
		for (size_t i = 0; i < count; i++)                                                         \
			out[i] = EQUAL(a[i], b_value) ^ flip;                                                  \
	else if (test.relation == RELATION_LESS)                                                       \
		for (size_t i = 0; i < count; i++)                                                         \
			out[i] = LESS(a[i], b_value) ^ flip;                                                   \
	else                                                                                           \
		for (size_t i = 0; i < count; i++)                                                         \
			out[i] = LESS(b_value, a[i]) ^ flip;

static void
NAME(Test test, const void *a_values, const void *b_values, bool b_constant, uint32_t count,
	 uint8_t *restrict out)
{
	const TYPE *a = a_values;
	const TYPE *b = b_values;
	const TYPE bound = b[0];
	const uint8_t flip = test.negated;

	if (b_constant)
	{
		COMPARE_ALL(bound)
	}
	else
	{
		COMPARE_ALL(b[i])
	}
}

#undef COMPARE_ALL
#undef NAME
#undef TYPE
