#include "resolver/catalog/catalog.h"
#include "resolver/machine.h"
#include "util/version.h"

#include <string.h>

const char *cs_tagged_cuda(struct cs_arena *arena, const char *text)
{
	for (const char *at = text; at && (at = strpbrk(at, "+[-_")); at++) {
		if (cs_starts_with(at + 1, "cpu"))
			return "none";
		size_t word = cs_starts_with(at + 1, "cuda") ? 5 : cs_starts_with(at + 1, "cu") ? 3 : 0;
		if (word && cs_version_fields(at + word))
			return cs_version_request(arena, cs_format(arena, "cu%s", cs_version_cut(arena, at + word, 2)));
	}
	return NULL;
}
