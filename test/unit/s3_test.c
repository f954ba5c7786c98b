/*
 * s3_test.c
 *		Endpoints, URLs, XML and ranges.  URLs are only compared: nothing here connects.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "storage/s3/bucket.h"
#include "storage/s3/xml.h"

static Memory *memory;

/* Options that are null are left out.  The result is null if they are refused. */
static Bucket *
bucket_of(const char *name, char *endpoint, char *region, char *style)
{
	Drill__Option all[] = {{.name = "s3_endpoint", .value = endpoint},
						   {.name = "s3_region", .value = region},
						   {.name = "s3_url_style", .value = style}};
	Drill__Option *given[LENGTH_OF(all)];
	FolderRules rules = {.options = given};
	Bucket *bucket;
	Error err;

	for (size_t i = 0; i < LENGTH_OF(all); i++)
		if (all[i].value)
			given[rules.option_count++] = &all[i];
	return bucket_create(name, &rules, memory, &bucket, &err) ? bucket : NULL;
}

static void
assert_route(const Bucket *bucket, const char *url, const char *connect_to)
{
	assert_non_null(bucket);
	assert_string_equal(bucket_object_url(bucket, "k", memory), url);
	assert_string_equal(bucket->connect_to.data, connect_to);
}

static void
amazon_is_the_default(void **state)
{
	assert_route(bucket_of("logs", NULL, "eu-west-1", NULL),
				 "https://logs.s3.eu-west-1.amazonaws.com/k", "::s3.eu-west-1.amazonaws.com:");
	assert_route(bucket_of("logs", NULL, "cn-north-1", "path"),
				 "https://s3.cn-north-1.amazonaws.com.cn/logs/k",
				 "::s3.cn-north-1.amazonaws.com.cn:");
	assert_route(bucket_of("my.logs", NULL, "us-east-1", NULL),
				 "https://s3.us-east-1.amazonaws.com/my.logs/k", "::s3.us-east-1.amazonaws.com:");
	assert_null(bucket_of("logs", NULL, NULL, NULL));
	assert_null(bucket_of("logs", NULL, "x.test/", NULL));
}

static void
connections_go_to_the_endpoint(void **state)
{
	assert_route(bucket_of("b", "store.test:443/", NULL, NULL), "https://store.test/b/k",
				 "::store.test:");
	assert_route(bucket_of("b", "http://store.test:9000", NULL, "virtual"),
				 "http://b.store.test:9000/k", "::store.test:9000");
	assert_route(bucket_of("b", "http://127.0.0.1:80", NULL, "virtual"), "http://127.0.0.1/b/k",
				 "::127.0.0.1:");
	assert_route(bucket_of("b", "https://[::1]", NULL, "virtual"), "https://[::1]/b/k", "::[::1]:");
}

static void
an_endpoint_is_a_host_and_no_more(void **state)
{
	static const char *const refused[] = {
		"",	   "ftp://a", "file:///a", "http://", "http://u:p@a", "a/b",   "a?b",
		"a:0", "a:65536", "a:",		   "a b",	  "[::1",		  "a\r\nb"};
	S3Endpoint endpoint;

	for (size_t i = 0; i < LENGTH_OF(refused); i++)
		assert_false(s3_endpoint_parse(refused[i], &endpoint));
}

static void
urls_are_spelled_as_signing_wants(void **state)
{
	const Bucket *bucket = bucket_of("b", "store.test", NULL, NULL);

	assert_string_equal(bucket_object_url(bucket, "a b//+=%~é\n?", memory),
						"https://store.test/b/a%20b//%2B%3D%25~%C3%A9%0A%3F");
	assert_string_equal(
		bucket_list_url(bucket, "a&b/", "1/=", memory),
		"https://store.test/"
		"b?continuation-token=1%2F%3D&delimiter=%2F&encoding-type=url&list-type=2&prefix=a%26b%2F");
}

static void
xml_is_read_within_its_bounds(void **state)
{
	static const char page[] =
		"<KeyCount>1</KeyCount><Key a=\"b\">&lt;a&#x26;&#10;</Key><None/><Bad>&#0;</Bad>";
	Xml all = {page, page + strlen(page)};
	char text[5];

	assert_true(xml_text(all, "Key", text, sizeof text));
	assert_string_equal(text, "<a&\n");
	assert_false(xml_text(all, "Key", text, sizeof text - 1));
	assert_true(xml_text(all, "None", text, sizeof text) && !*text);
	assert_false(xml_text(all, "Bad", text, sizeof text));
	for (const char *end = page; end < strstr(page, "<None"); end++)
		assert_false(xml_text((Xml){page, end}, "Key", text, sizeof text));
}

static void
ranges_are_clipped_merged_and_bounded(void **state)
{
	File file = {.entry.size = 9000000};
	ByteRange ranges[] = {{8000000, UINT64_MAX}, {300, 100}, {UINT64_MAX, 5}, {0, 200}, {50, 10}};
	ByteRange large[] = {{0, 3000000}, {5000000, 1000000}};
	size_t count = LENGTH_OF(ranges);

	assert_int_equal(file_plan_ranges(&file, ranges, &count, 1 << 30), 1000400);
	assert_int_equal(count, 2);
	assert_memory_equal(ranges, ((ByteRange[]){{0, 400}, {8000000, 1000000}}), 2 * sizeof *ranges);
	assert_int_equal(file_plan_ranges(&file, large, &count, 4000), 4000);
	assert_memory_equal(large, ((ByteRange[]){{0, 3000}, {5000000, 1000}}), sizeof large);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amazon_is_the_default),
		cmocka_unit_test(connections_go_to_the_endpoint),
		cmocka_unit_test(an_endpoint_is_a_host_and_no_more),
		cmocka_unit_test(urls_are_spelled_as_signing_wants),
		cmocka_unit_test(xml_is_read_within_its_bounds),
		cmocka_unit_test(ranges_are_clipped_merged_and_bounded),
	};
	int failed;

	memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	memory_destroy(memory);
	return failed;
}
