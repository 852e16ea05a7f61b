// Python's tensor expressions stand alone, with stand-ins for their buffers and axes. This replays them in a builder.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "ir/expr/visit.h"
#include "ir/module/module.h"
#include "ir/script/arithmetic.h"
#include "tir/analysis/bounds.h"
#include "tir/analysis/verify.h"
#include "tir/te/builder.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/objects.h"

namespace kiln::python {
namespace {

struct Stage {
  Buffer stand_in;
  Shape axes;  // The spatial ones, and then those that it reduces.
  Expr value;
  std::optional<te::Reducer> reducer;
  Shape reduced_extents;
};

Stage MakeStage(std::string name, nb::handle shape, nb::handle axes, nb::handle value,
                std::optional<te::Reducer> reducer, nb::handle reduced_extents) {
  const Expr element = ToExpr(value);
  const DType dtype = element.dtype();
  if (dtype.is_vector() || (reducer && (!script::IsComputable(dtype) || dtype.is_bool()))) {
    Raise("CompileError", absl::StrCat("`", name, "` cannot be computed from terms of ", dtype));
  }
  return {Buffer(std::move(name), dtype, ToShape(shape)), ToShape(axes), element, reducer, ToShape(reduced_extents)};
}

Module Lower(const std::string& name, const std::vector<Buffer>& inputs, const std::vector<Stage>& stages,
             std::vector<Buffer> outputs) {
  te::Builder builder;
  absl::flat_hash_map<Buffer, Buffer> computed;
  const auto real = [&](const Buffer& buffer) { return computed.try_emplace(buffer, buffer).first->second; };
  for (const Stage& stage : stages) {
    const auto term = [&](te::Indices indices, const te::Indices& reduced) {
      indices.insert(indices.end(), reduced.begin(), reduced.end());
      VarMap values;
      for (size_t i = 0; i < indices.size(); ++i) values[Var::Of(stage.axes.at(i))] = indices[i];
      return Rewrite(Substitute(stage.value, values), [&](const Expr& expr) {
        const auto* load = expr.As<Load>();
        return load != nullptr ? real(load->buffer)[load->indices] : expr;
      });
    };
    const BufferInfo& info = *stage.stand_in.operator->();
    const Buffer result =
        stage.reducer ? builder.Reduce(info.name, *stage.reducer, info.shape, stage.reduced_extents, term)
                      : builder.Compute(info.name, info.shape, [&](const te::Indices& i) { return term(i, {}); });
    computed[stage.stand_in] = result;
  }
  for (Buffer& output : outputs) output = real(output);
  tir::PrimFunc kernel = builder.Finish(name, inputs, std::move(outputs));
  RaiseIfFailed(tir::Verify(kernel));
  RaiseIfFailed(tir::CheckExtremeAccesses(kernel));
  Module module;
  module.Put(std::move(kernel));
  return module;
}

}  // namespace

void BindTensorExpressions(nb::module_& extension) {
  nb::class_<Buffer>(extension, "Buffer")
      .def(nb::new_([](std::string name, nb::handle shape, const std::string& dtype) {
        return Buffer(std::move(name), ToDType(dtype), ToShape(shape));
      }))
      .def("dtype", [](const Buffer& self) { return self->dtype.name(); })
      .def("shape", [](const Buffer& self) { return ToPython(self->shape); });

  nb::enum_<te::Reducer>(extension, "Reducer")
      .value("SUM", te::Reducer::kSum)
      .value("PRODUCT", te::Reducer::kProduct)
      .value("MIN", te::Reducer::kMin)
      .value("MAX", te::Reducer::kMax);

  nb::class_<Stage>(extension, "Stage")
      .def(nb::new_(&MakeStage), nb::arg("name"), nb::arg("shape"), nb::arg("axes"), nb::arg("value").none(),
           nb::arg("reducer").none(), nb::arg("reduced_extents"))
      .def("buffer", [](const Stage& self) { return self.stand_in; });

  extension.def("lower_stages", Lower);
}

}  // namespace kiln::python
