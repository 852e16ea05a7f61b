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

void Raise(const ffi::Error& error) {
  switch (error.kind) {
    case kKilnValueError:
    case kKilnUsageError: Raise("ValueError", error.message);
    case kKilnTypeError: Raise("TypeError", error.message);
    case kKilnIndexError: Raise("IndexError", error.message);
    case kKilnMemoryError: Raise("MemoryError", error.message);
    case kKilnFileError: Raise("OSError", error.message);
    case kKilnArtifactError: Raise("ArtifactError", error.message);
    case kKilnUnsupportedError: Raise("UnsupportedError", error.message);
    default: Raise("RuntimeError", error.message);
  }
}

void RaiseIfFailed(KilnStatus status) {
  if (status != 0) Raise(ffi::Error{static_cast<KilnErrorKind>(status), KilnLastError()});
}

void RaiseIfFailed(const absl::Status& status, const char* type) {
  if (!status.ok()) Raise(absl::IsUnimplemented(status) ? "UnsupportedError" : type, status.message());
}

}  // namespace kiln::python
