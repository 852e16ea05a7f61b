#pragma once

#include <string>

#include "codegen/c/model_source.h"
#include "ffi/metadata.h"

namespace kiln::driver {

struct BareMetalCode {
  std::string header, source;
  std::string object;  // Empty if the kernels are in the source.
};

// An archive in the Model Library Format, of one module that `options` were printed with.
std::string PackModelLibrary(const std::string& name, const codegen::StaticProgram& program, const ffi::Metadata& model,
                             const codegen::SourceOptions& options, const BareMetalCode& code);

}  // namespace kiln::driver
