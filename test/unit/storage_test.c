/*
 * storage_test.c
 *		Listing, globs, roots, links and versions, on a temporary folder.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/kept.h"
#include "format/remembered.h"
#include "storage/listing.h"

static char top[PATH_MAX];
static Memory *memory;
static FileAccess roots;
static FolderRules rules;
static Error err;

static char *
at(const char *name)
{
	char *path = memory_take(memory, strlen(top) + strlen(name) + 2);

	stpcpy(stpcpy(stpcpy(path, top), "/"), name);
	return path;
}

static void
put(const char *name, const char *text)
{
	char *path = at(name);
	int descriptor;

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
	{
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	descriptor = open(path, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
	close(descriptor);
}

static void
put_link(const char *name, const char *target)
{
	assert_int_equal(symlink(target, at(name)), 0);
}

static int
set_up(void **state)
{
	memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	assert_non_null(mkdtemp(strcpy(top, "/tmp/drill-storage-XXXXXX")));
	put("root/.keep", "");
	roots = (FileAccess){0};
	assert_true(access_add_root(&roots, at("root"), memory, &err));
	rules = (FolderRules){.access = &roots};
	return 0;
}

static int
remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static int
tear_down(void **state)
{
	memory_destroy(memory);
	kept_reclaim(SIZE_MAX);
	return nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool
want_all(void *argument, const char *name, bool is_folder, bool *wanted, Error *unused)
{
	return true;
}

/* The names of the path's files, each opened, or else the error's message. */
static const char *
list(const char *path)
{
	Buffer names = {.memory = memory};
	Location location;
	Listing listing;

	if (!location_open(at(path), &rules, memory, &location, &err) ||
		!listing_make(&location, &(ListingRules){.consider = want_all}, memory, &listing, &err))
		return err.message;
	for (size_t i = 0; i < listing.count; i++)
	{
		const char *name = listing.files[i].name;
		const File *file;

		if (!folder_open_file(location.folder, name, memory, &file, &err))
			return err.message;
		assert_true(buffer_append(&names, " ", i > 0, &err));
		assert_true(buffer_append(&names, name, strlen(name), &err));
	}
	assert_true(buffer_append(&names, "", 1, &err));
	return names.data;
}

#define assert_says(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

static void
put_tree(void)
{
	static const char *const names[] = {"a.x",		"b.y",		 "one/c.x", "one/deep/d.x",
										"two/e.y",	"_SUCCESS",	 ".a.crc",	"_temporary/f.x",
										"_k=1/g.x", "odd/{a,b}*"};

	for (size_t i = 0; i < LENGTH_OF(names); i++)
	{
		char name[64];

		snprintf(name, sizeof name, "root/%s", names[i]);
		put(name, "data");
	}
}

static void
folders_hold_all_that_is_not_hidden(void **state)
{
	put_tree();
	assert_string_equal(list("root"), "a.x b.y _k=1/g.x odd/{a,b}* one/c.x one/deep/d.x two/e.y");
	assert_string_equal(list("root/one//"), "c.x deep/d.x");
	assert_string_equal(list("root/_SUCCESS"), "_SUCCESS");
	assert_says(list("root/none"), "/root/none\": No such file");
}

static void
globs_match_each_file_once(void **state)
{
	put_tree();
	assert_string_equal(list("root/*.x"), "a.x");
	assert_string_equal(list("root/o*/*.x"), "one/c.x");
	assert_string_equal(list("root/**/*.x"), "a.x _k=1/g.x one/c.x one/deep/d.x");
	assert_string_equal(list("root/one/**.x"), "c.x deep/d.x");
	assert_string_equal(list("root/**/**/deep/**"), "one/deep/d.x");
	assert_string_equal(list("root/{a.x,*.x,{two,one/deep}}"), "a.x one/deep/d.x two/e.y");
	assert_string_equal(list("root/{_temporary,two}/"), "_temporary/f.x two/e.y");
	assert_string_equal(list("root/odd/\\{a,b}\\*"), "{a,b}*");
	assert_says(list("root/*.z"), "no file matches");
	assert_says(list("root/{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"),
				"more than 4096 alternatives");
}

static void
nothing_outside_the_roots_is_served(void **state)
{
	put("root2/secret", "data");
	put("root/t/a", "data");
	rules.follow_links = true;
	assert_says(list("root2"), "outside the worker's roots");
	assert_says(list("root/../root2/secret"), "outside the worker's roots");
	assert_says(list("root2/missing/deeper"), "outside the worker's roots");
	put_link("root/t/b", at("root2/secret"));
	assert_says(list("root/t"), "outside the worker's roots");
	put_link("root/folder", "../root2");
	assert_says(list("root/folder"), "outside the worker's roots");
}

static void
listed_names_cannot_leave_the_folder(void **state)
{
	const Folder *folder;
	const File *file;

	put("root/t/a", "data");
	put("root/other", "data");
	assert_true(folder_locate(at("root/t"), &rules, memory, &folder, &err));
	assert_false(folder_open_file(folder, "../other", memory, &file, &err));
	assert_string_equal(err.sqlstate, ERROR_ACCESS_DENIED);
	assert_false(folder_open_file(folder, at("root/other"), memory, &file, &err));

	/* A file that was listed, and then turns into a link. */
	assert_int_equal(unlink(at("root/t/a")), 0);
	put_link("root/t/a", "../other");
	assert_false(folder_open_file(folder, "a", memory, &file, &err));
	assert_says(err.message, "leads out of the table's folder");
}

static void
links_stay_in_the_folder_unless_allowed(void **state)
{
	put("root/t/_store/a", "data");
	put("root/other/b", "data");
	put_link("root/t/inner", at("root/t/_store/a"));
	put_link("root/alias", "t");
	assert_string_equal(list("root/alias"), "inner");

	put_link("root/t/outer", "../other");
	assert_says(list("root/t"), "leads out of the table's folder");
	rules.follow_links = true;
	assert_string_equal(list("root/t"), "inner outer/b");

	put_link("root/other/loop", ".");
	assert_says(list("root/other"), "levels of symbolic links");
}

static void
only_regular_files_are_read(void **state)
{
	put("root/t/a", "data");
	assert_int_equal(mkfifo(at("root/t/pipe"), 0600), 0);
	assert_says(list("root/t"), "/pipe\" is not a regular file");
	put_link("root/t/dangling", "gone");
	assert_says(list("root/t"), "/dangling\": No such file");
}

static void
a_sample_stands_for_all_files(void **state)
{
	Location location;
	Listing listing;
	double weight = 0;

	for (int i = 0; i < 200; i++)
	{
		char name[64];

		snprintf(name, sizeof name, "root/%d/%d", i % 20, i);
		put(name, "");
	}
	assert_true(location_open(at("root"), &rules, memory, &location, &err));
	assert_true(
		listing_make(&location, &(ListingRules){want_all, NULL, 8}, memory, &listing, &err));
	assert_int_equal(listing.count, 8);
	for (size_t i = 0; i < listing.count; i++)
		weight += listing.files[i].weight;
	assert_float_equal(weight, 200, 1e-6);
}

static const File *
open_settled(const char *name)
{
	const File *file;

	do
	{
		usleep(20000);
		assert_true(file_open(at(name), memory, &file, &err));
	} while (file->entry.unsettled);
	return file;
}

static bool
load_first_byte(const File *file, Memory *account, void **out, Error *error)
{
	*out = memory_take(account, 2);
	return file_read(file, 0, 1, *out, error);
}

static void *
remembered_byte(const File *file)
{
	void *byte;

	assert_true(remembered_get(file, load_first_byte, memory, &byte, &err));
	return byte;
}

static void
a_rewrite_is_a_new_version(void **state)
{
	const File *file;
	struct stat before;

	for (char text[] = "a"; text[0] <= 'z'; text[0]++)
	{
		put("root/f", text);
		assert_true(file_open(at("root/f"), memory, &file, &err));
		assert_string_equal(remembered_byte(file), text);
	}
	assert_ptr_equal(remembered_byte(open_settled("root/f")),
					 remembered_byte(open_settled("root/f")));

	assert_int_equal(stat(at("root/f"), &before), 0);
	put("root/f", "!");
	assert_int_equal(
		utimensat(AT_FDCWD, at("root/f"), (struct timespec[]){before.st_atim, before.st_mtim}, 0),
		0);
	assert_string_equal(remembered_byte(open_settled("root/f")), "!");
}

static void
a_write_fails_the_read_and_a_rename_does_not(void **state)
{
	const File *file;
	char text[4] = "";

	put("root/f", "old");
	put("root/g", "new");
	file = open_settled("root/f");
	assert_int_equal(rename(at("root/g"), at("root/f")), 0);
	assert_true(file_read(file, 0, 3, text, &err));
	assert_string_equal(text, "old");
	assert_false(file_read(file, 1, 3, text, &err));

	file = open_settled("root/f");
	put("root/f", "wen");
	assert_false(file_read(file, 0, 3, text, &err));
	assert_says(err.message, "/root/f\" changed while it was being read");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(folders_hold_all_that_is_not_hidden),
		TEST(globs_match_each_file_once),
		TEST(nothing_outside_the_roots_is_served),
		TEST(listed_names_cannot_leave_the_folder),
		TEST(links_stay_in_the_folder_unless_allowed),
		TEST(only_regular_files_are_read),
		TEST(a_sample_stands_for_all_files),
		TEST(a_rewrite_is_a_new_version),
		TEST(a_write_fails_the_read_and_a_rename_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
