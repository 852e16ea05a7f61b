#include "tools/kiln/version.h"

#include "absl/strings/str_cat.h"
#include "ffi/metadata.h"
#include "runtime/kiln_runtime.h"
#include "tools/driver/compile.h"

namespace kiln::cli {

std::string VersionText() {
  return absl::StrCat("kiln ", KILN_VERSION / 10000, ".", KILN_VERSION / 100 % 100, ".", KILN_VERSION % 100,
                      " (artifact format ", ffi::kFormatVersion, ")\n", driver::DescribeBackEnds());
}

}  // namespace kiln::cli
