/* Reads which CUDA a framework was built with from its files, importing nothing. */
#include "distros/detect/survey.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* One folder of Python packages. */
struct site {
	const struct cs_survey *survey;
	const char *folder;
	struct cs_strings names;
};

/* The name of the first entry that matches, or NULL. */
static const char *entry(const struct site *site, const char *pattern)
{
	cs_each (name, site->names)
		if (tolower((unsigned char)**name) == *pattern && fnmatch(pattern, *name, FNM_CASEFOLD) == 0)
			return *name;
	return NULL;
}

/* "2.4.0" of torch-2.4.0+cu121.dist-info. */
static const char *entry_version(const struct site *site, const char *name)
{
	return name ? cs_version_find(site->survey->arena, strchr(name, '-'), 2) : NULL;
}

/* What a line of Python such as `cuda: Optional[str] = '12.1'` assigns to `name`, or NULL. */
static const char *assigned(const struct site *site, const char *file, const char *name)
{
	struct cs_arena *arena = site->survey->arena;
	struct cs_strings lines = cs_split(arena, cs_survey_text(site->survey, site->folder, file), "\n");
	cs_each (line, lines)
		if (cs_starts_with(*line, name) && strspn(*line + strlen(name), " :=") && strchr(*line, '='))
			return strchr(*line, '=') + 1;
	return NULL;
}

static const char *required_cudnn(const struct site *site, const char *record)
{
	struct cs_arena *arena = site->survey->arena;
	const char *metadata = record ? cs_format(arena, "%s/%s/METADATA", site->folder, record) : NULL;
	const char *line = metadata ? cs_survey_after(site->survey, metadata, "Requires-Dist: nvidia-cudnn-cu") : NULL;
	return line ? cs_version_cut(arena, cs_version_find(arena, strstr(line, "=="), 2), 3) : NULL;
}

static bool read_torch(const struct site *site, struct cs_framework *torch)
{
	struct cs_arena *arena = site->survey->arena;
	const char *record = entry(site, "torch-[0-9]*-info");
	if (!record && !entry(site, "torch"))
		return false;
	const char *version = assigned(site, "torch/version.py", "__version__");
	const char *cuda = assigned(site, "torch/version.py", "cuda");
	torch->version = version ? cs_version_find(arena, version, 2) : entry_version(site, record);
	torch->cuda = cuda ? cs_version_cut(arena, cs_version_find(arena, cuda, 2), 2)
			   : cs_tagged_cuda(arena, version ? version : record);
	if (!torch->cuda && (cuda || (record && strstr(record, "+cpu"))))
		torch->cuda = "none";
	torch->cudnn = required_cudnn(site, record);
	return torch->version != NULL;
}

static bool read_jax(const struct site *site, struct cs_framework *jax)
{
	struct cs_arena *arena = site->survey->arena;
	const char *record = entry(site, "jaxlib-[0-9]*-info");
	if (!record)
		return false;
	jax->version = entry_version(site, record);
	jax->cuda = cs_tagged_cuda(arena, entry(site, "jax_cuda[0-9]*"));
	if (!jax->cuda)
		jax->cuda = cs_tagged_cuda(arena, record);
	/* conda-forge builds the CUDA parts into jaxlib itself. */
	if (!jax->cuda && !cs_survey_has(site->survey, site->folder, "jax_plugins"))
		jax->cuda = "none";
	return true;
}

static const char *build_setting(struct cs_arena *arena, const char *build_info, const char *key)
{
	const char *at = build_info ? strstr(build_info, key) : NULL;
	at = at ? at + strlen(key) + strspn(at + strlen(key), "'\",: ") : NULL;
	return cs_version_fields(at) ? cs_version_find(arena, at, 1) : NULL;
}

static bool read_tensorflow(const struct site *site, struct cs_framework *tensorflow)
{
	struct cs_arena *arena = site->survey->arena;
	static const char *const records[] = { "tensorflow-[0-9]*-info", "tensorflow_[cg]pu-[0-9]*-info",
					       "tf_nightly*-[0-9]*-info" };
	const char *record = NULL;
	for (size_t i = 0; i < CS_COUNT(records) && !record; i++)
		record = entry(site, records[i]);
	if (!record)
		return false;
	const char *build_info = cs_survey_text(site->survey, site->folder, "tensorflow/python/platform/build_info.py");
	tensorflow->version = entry_version(site, record);
	tensorflow->cuda = cs_version_cut(arena, build_setting(arena, build_info, "cuda_version"), 2);
	tensorflow->cudnn = build_setting(arena, build_info, "cudnn_version");
	if (!tensorflow->cuda &&
	    (strstr(record, "_cpu") || (build_info && strstr(build_info, "is_cuda_build', False"))))
		tensorflow->cuda = "none";
	return true;
}

static bool read_cupy(const struct site *site, struct cs_framework *cupy)
{
	const char *record = entry(site, "cupy_cuda*-[0-9]*-info");
	if (!record)
		record = entry(site, "cupy-[0-9]*-info");
	cupy->version = entry_version(site, record);
	cupy->cuda = cs_tagged_cuda(site->survey->arena, record);
	return record != NULL;
}

static const struct {
	const char *name;
	bool (*read)(const struct site *site, struct cs_framework *framework);
} readers[] = {
	{ "torch", read_torch }, { "jax", read_jax }, { "tensorflow", read_tensorflow }, { "cupy", read_cupy }
};

void cs_survey_frameworks(const struct cs_survey *survey, struct cs_machine *machine)
{
	struct cs_strings folders = cs_survey_python_folders(survey);
	struct cs_framework found[CS_COUNT(readers)] = { 0 };
	cs_each (folder, folders) {
		struct site site = { survey, *folder, cs_fs_list(survey->arena, survey->system->top, *folder) };
		for (size_t i = 0; i < CS_COUNT(readers); i++) {
			struct cs_framework framework = { .name = readers[i].name };
			if (!found[i].name && readers[i].read(&site, &framework))
				found[i] = framework;
		}
	}
	for (size_t i = 0; i < CS_COUNT(found); i++)
		if (found[i].name)
			cs_push(survey->arena, &machine->frameworks, found[i]);
	machine->frameworks_known = true;
}
