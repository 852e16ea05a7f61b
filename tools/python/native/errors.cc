#include "tools/python/native/errors.h"

#include "tools/python/native/bindings.h"

namespace kiln::python {

void Raise(const char* type, std::string_view message) {
  const nb::module_ errors = nb::module_::import_("kiln.errors");
  const nb::object exception = (nb::hasattr(errors, type) ? errors : nb::module_::import_("builtins")).attr(type);
  // A message may quote any bytes of a model or a path.
  const nb::object text = nb::bytes(message.data(), message.size()).attr("decode")("utf-8", "backslashreplace");
  PyErr_SetObject(exception.ptr(), text.ptr());
  throw nb::python_error();
}

void RaiseIfFailed(KilnStatus status) {
  switch (status) {
    case 0: return;
    case kKilnValueError:
    case kKilnUsageError: Raise("ValueError", KilnLastError());
    case kKilnTypeError: Raise("TypeError", KilnLastError());
    case kKilnIndexError: Raise("IndexError", KilnLastError());
    case kKilnMemoryError: Raise("MemoryError", KilnLastError());
    case kKilnFileError: Raise("OSError", KilnLastError());
    case kKilnArtifactError: Raise("ArtifactError", KilnLastError());
    case kKilnUnsupportedError: Raise("UnsupportedError", KilnLastError());
    default: Raise("RuntimeError", KilnLastError());
  }
}

void RaiseIfFailed(const absl::Status& status, const char* type) {
  if (!status.ok()) Raise(absl::IsUnimplemented(status) ? "UnsupportedError" : type, status.message());
}

}  // namespace kiln::python
