#include "tests/unit/scratch.h"
#include "util/parallel.h"

enum {
	OTHER_USER = 54321
};

static void replace_keeps_the_link_and_the_mode(void **state)
{
	(void)state;
	put("dotfiles/rc", "old");
	put("dotfiles/.rc.cudasetup-new-1", "left by a killed run");
	put_link("rc", "dotfiles/rc");
	assert_int_equal(fchmodat(top, "dotfiles/rc", 0600, 0), 0);
	put("rc", "new");
	struct stat status;
	assert_true(cs_fs_stat(top, "rc", &status) && (status.st_mode & 0777) == 0600);
	assert_string_equal(text_at(top, "dotfiles/rc"), "new");
	assert_string_equal(names_in("dotfiles"), "rc");
}

static void nothing_of_another_kind_is_replaced(void **state)
{
	(void)state;
	struct cs_error err;
	put("folder/file", "kept");
	assert_false(cs_fs_replace(top, "folder", "", 0, 0644, &err));
	assert_false(cs_fs_link(top, "folder/file", "elsewhere", &err));
	assert_string_equal(text_at(top, "folder/file"), "kept");
}

static void read_has_a_limit_and_cannot_hang(void **state)
{
	(void)state;
	put("five", "12345");
	assert_int_equal(mkfifoat(top, "pipe", 0600), 0);
	assert_non_null(cs_fs_read(&arena, top, "five", 5, NULL));
	assert_true(!cs_fs_read(&arena, top, "five", 4, NULL) && errno == EFBIG);
	assert_string_equal(text_at(top, "pipe"), strerror(EINVAL));
	assert_string_equal(text_at(top, "."), strerror(EISDIR));
}

static void scan_and_remove_follow_no_link(void **state)
{
	(void)state;
	put("keep/file", "");
	put("tree/closed/file", "");
	put_link("tree/link", "../keep");
	assert_int_equal(fchmodat(top, "tree/closed", 0500, 0), 0);
	struct cs_fs_entries entries;
	assert_true(cs_fs_scan_whole(&arena, top, "tree", &entries));
	assert_int_equal(entries.count, 3);
	assert_string_equal(entries.items[2].path, "closed/file");
	assert_true(cs_fs_remove_tree(top, "tree") && cs_fs_remove_tree(top, "tree/absent"));
	assert_false(cs_fs_scan_whole(&arena, top, "tree", &entries));
	assert_false(cs_fs_remove_tree(top, "keep/.."));
	assert_string_equal(names_in("keep"), "file");
}

static void removes_crowded_folders_whole(void **state)
{
	(void)state;
	put("keep/file", "");
	assert_true(cs_fs_make_folders(top, "tree/0"));
	for (int i = 0; i < 100; i++) {
		assert_true(cs_fs_make_folders(top, cs_format(&arena, "tree/%d/inner", i)));
		assert_int_equal(symlinkat("../../keep", top, cs_format(&arena, "tree/0/link-%d", i)), 0);
	}
	assert_int_equal(fchmodat(top, "tree", 0500, 0), 0);
	assert_true(cs_fs_remove_tree(top, "tree"));
	assert_string_equal(names_in("."), "keep");
	assert_string_equal(names_in("keep"), "file");
}

static void the_tightest_cpu_quota_counts(void **state)
{
	(void)state;
	assert_int_equal(cs_cores_within_quota(top, 16), 16);
	put("proc/self/cgroup", "0::/pod/job\n");
	put("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
	assert_int_equal(cs_cores_within_quota(top, 16), 16);
	put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
	assert_int_equal(cs_cores_within_quota(top, 16), 3);
	assert_int_equal(cs_cores_within_quota(top, 2), 2);

	/* Version 1, in a container that sees its own group as the top. */
	put("proc/self/cgroup", "5:cpuset:/pod\n4:cpu,cpuacct:/docker/1\n");
	put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
	put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(cs_cores_within_quota(top, 16), 16);
	put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
	assert_int_equal(cs_cores_within_quota(top, 16), 1);
}

static void glob_passes_over_hidden_and_absent_names(void **state)
{
	(void)state;
	put("b/bin/nvcc", "");
	put("a/bin/nvcc", "");
	put(".c/bin/nvcc", "");
	put("d/bin/other", "");
	assert_string_equal(cs_join(&arena, cs_fs_glob(&arena, top, "/*/bin/nvcc"), " "), "/a/bin/nvcc /b/bin/nvcc");
}

static void copy_keeps_bytes_and_time(void **state)
{
	(void)state;
	put("from", "bytes");
	struct stat from, to;
	assert_true(cs_fs_copy(top, "from", top, "to") && !cs_fs_copy(top, "from", top, "to"));
	assert_true(cs_fs_stat(top, "from", &from) && cs_fs_stat(top, "to", &to) &&
		    from.st_mtim.tv_nsec == to.st_mtim.tv_nsec);
	assert_string_equal(text_at(top, "to"), "bytes");
}

static void a_temporary_folder_is_new_and_private(void **state)
{
	(void)state;
	put("real/file", "");
	put_link("tmp", "/real");
	const char *made = cs_fs_make_temporary(&arena, top, "/tmp/run-");
	struct stat status;
	assert_true(cs_starts_with(made, "/real/run-") && cs_fs_stat(top, made, &status) &&
		    status.st_mode == (S_IFDIR | 0700));
	assert_string_not_equal(cs_fs_make_temporary(&arena, top, "/tmp/run-"), made);
}

static void root_trusts_only_what_nobody_else_can_change(void **state)
{
	(void)state;
	if (geteuid() != 0)
		skip();
	const char *files[] = { "bin/cc", "open/cc", "sticky/cc", "group/cc", "theirs/cc", "bin/theirs" };
	for (size_t i = 0; i < CS_COUNT(files); i++)
		put(files[i], "");
	put_link("bin/good", "../bin/cc");
	put_link("bin/detour", "/open/back");
	put_link("open/back", "/bin/cc");
	assert_false(fchmodat(top, "open", 0777, 0) || fchmodat(top, "sticky", 01777, 0) ||
		     fchmodat(top, "group", 0775, 0) || fchownat(top, "group", 0, OTHER_USER, 0) ||
		     fchownat(top, "theirs", OTHER_USER, 0, 0) || fchownat(top, "bin/theirs", OTHER_USER, 0, 0));
	const char *cases[][2] = {
		{ "/bin/cc", "" },	     { "bin/good", "" },
		{ "/bin/new/deeper", "" },   { "/sticky/cc", "" },
		{ "/sticky", "/sticky" },    { "/open/cc", "/open" },
		{ "/open/new", "/open" },    { "/group/cc", "/group" },
		{ "/theirs/cc", "/theirs" }, { "/bin/theirs", "/bin/theirs" },
		{ "/bin/detour", "/open" },
	};
	for (size_t i = 0; i < CS_COUNT(cases); i++) {
		const char *weak = cs_fs_open_to_others(&arena, top, cases[i][0]);
		assert_string_equal(weak ? weak : "", cases[i][1]);
	}
}

static void root_does_not_write_through_a_planted_link(void **state)
{
	(void)state;
	if (geteuid() != 0)
		skip();
	struct cs_error err;
	put("passwd", "root's");
	put_link("pin", "passwd");
	assert_int_equal(fchownat(top, "pin", OTHER_USER, 0, AT_SYMLINK_NOFOLLOW), 0);
	assert_false(cs_fs_replace(top, "pin", "", 0, 0644, &err));
	assert_string_equal(text_at(top, "passwd"), "root's");
	assert_int_equal(fchownat(top, "passwd", OTHER_USER, 0, 0), 0);
	put("pin", "theirs");
	struct stat status;
	assert_true(cs_fs_stat(top, "passwd", &status) && status.st_uid == OTHER_USER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(replace_keeps_the_link_and_the_mode),
		scratch_test(nothing_of_another_kind_is_replaced),
		scratch_test(read_has_a_limit_and_cannot_hang),
		scratch_test(scan_and_remove_follow_no_link),
		scratch_test(removes_crowded_folders_whole),
		scratch_test(the_tightest_cpu_quota_counts),
		scratch_test(glob_passes_over_hidden_and_absent_names),
		scratch_test(copy_keeps_bytes_and_time),
		scratch_test(a_temporary_folder_is_new_and_private),
		scratch_test(root_trusts_only_what_nobody_else_can_change),
		scratch_test(root_does_not_write_through_a_planted_link),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
