#include "tools/driver/testing.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/llvm/resolve_target.h"
#include "ffi/artifact.h"
#include "ffi/testing/serial_context.h"
#include "ir/node/status.h"
#include "ir/pass/pass.h"
#include "ir/script/parse.h"
#include "relax/ir/host_ops.h"
#include "tools/driver/compile.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/pipeline.h"

namespace kiln::driver {
namespace {

using relax::Datum;
using Sequence = std::vector<Array>;

Array View(DType dtype, std::vector<int64_t> shape, void* data) {
  return {dtype, std::move(shape), {static_cast<std::byte*>(data), [](std::byte* /*borrowed*/) {}}};
}

Array View(const DLTensor& tensor) {
  return View(DType::From(tensor.dtype), {tensor.shape, tensor.shape + tensor.ndim}, tensor.data);
}

std::string Text(const Array& array) {
  std::vector<double> elements;
  for (int64_t i = 0; i < array.size(); ++i) elements.push_back(array.FloatAt(i));
  return absl::StrCat(absl::StrJoin(array.shape(), "x"), "[", absl::StrJoin(elements, " "), "]");
}

std::string Text(const Datum& datum) {
  if (const auto* tensor = std::get_if<Array>(&datum)) return Text(*tensor);
  if (std::holds_alternative<std::monostate>(datum)) return "none";
  std::vector<std::string> items;
  for (const Array& item : std::get<Sequence>(datum)) items.push_back(Text(item));
  return absl::StrCat("{", absl::StrJoin(items, " "), "}");
}

// So that each of two runs has state of its own.
std::vector<Datum> Copies(std::vector<Datum> data) {
  for (Datum& datum : data) {
    auto* tensor = std::get_if<Array>(&datum);
    if (tensor == nullptr) continue;
    const Array copy = Array::Zeros(tensor->dtype(), tensor->shape());
    std::copy_n(tensor->data(), tensor->bytes(), copy.data());
    *tensor = copy;
  }
  return data;
}

std::string Outcome(const std::vector<Datum>& results, const relax::Values& params, const std::vector<Datum>& inputs) {
  std::vector<std::string> texts;
  for (const Datum& result : results) texts.push_back(Text(result));
  for (size_t i = 0; i < params.size(); ++i) {
    if (params[i].is_state()) texts.push_back("| " + Text(inputs[i]));
  }
  return absl::StrJoin(texts, " ");
}

// Holds what KilnAny points to.
class Arguments {
 public:
  std::vector<KilnAny> OfAll(const std::vector<Datum>& data) {
    std::vector<KilnAny> all;
    for (const Datum& datum : data) all.push_back(Of(datum));
    return all;
  }

 private:
  KilnAny Of(const Array& array) {
    const auto rank = static_cast<int32_t>(array.shape().size());
    auto* shape = const_cast<int64_t*>(array.shape().data());
    tensors_.push_back({array.data(), {kDLCPU, 0}, rank, array.dtype().ToDLPack(), shape, nullptr, 0});
    return {.kind = kKilnTensor, .tensor = &tensors_.back()};
  }

  KilnAny Of(const Datum& datum) {
    if (const auto* tensor = std::get_if<Array>(&datum)) return Of(*tensor);
    if (std::holds_alternative<std::monostate>(datum)) return {};
    std::vector<KilnAny>& items = items_.emplace_back();
    for (const Array& item : std::get<Sequence>(datum)) items.push_back(Of(item));
    sequences_.push_back({items.data(), std::ssize(items)});
    return {.kind = kKilnSequence, .sequence = &sequences_.back()};
  }

  std::deque<DLTensor> tensors_;
  std::deque<std::vector<KilnAny>> items_;
  std::deque<KilnSequence> sequences_;
};

absl::Status Serve(const relax::PackedFunctions& packed, const char* name, const KilnAny* args, int32_t count) {
  std::vector<Array> tensors;
  std::vector<int64_t> scalars;
  for (const KilnAny& arg : absl::MakeSpan(args, count)) {
    if (arg.kind == kKilnInt) scalars.push_back(arg.integer);
    if (arg.kind == kKilnTensor) tensors.push_back(View(*arg.tensor));
  }
  return packed(name, tensors, scalars);
}

// The runtime's KilnHostCall, for one run.
struct Host {
  static const char* Call(void* user, const char* name, const KilnAny* args, int32_t count, int32_t /*input_count*/) {
    Host& host = *static_cast<Host*>(user);
    host.error = Serve(host.packed, name, args, count).message();
    return host.error.empty() ? nullptr : host.error.c_str();
  }

  const relax::PackedFunctions& packed;
  std::string error = {};
};

// Counts blocks, spoils those that are freed, and supplies the functions of the application.
class WatchingContext : public ffi::SerialContext {
 public:
  explicit WatchingContext(const relax::PackedFunctions& packed) : SerialContext(2), plain_(*this), packed_(packed) {
    allocate = [](KilnContext* context, int32_t device, int64_t bytes) {
      WatchingContext& self = Self(context);
      void* block = self.plain_.allocate(context, device, bytes);
      self.sizes_[block] = bytes;
      ++self.allocations;
      self.most_live_blocks = std::max(self.most_live_blocks, static_cast<int64_t>(self.live_blocks()));
      return block;
    };
    release = [](KilnContext* context, void* block) {
      WatchingContext& self = Self(context);
      const size_t before = self.live_blocks();
      self.plain_.release(context, block);
      if (self.live_blocks() < before) std::memset(block, 0xff, self.sizes_.at(block));
    };
    call = [](KilnContext* context, const char* name, const KilnAny* args, int32_t count, KilnAny* /*result*/) {
      return Self(context).Call(name, args, count - 1);
    };
  }

  int64_t allocations = 0;
  int64_t most_live_blocks = 0;

 private:
  static WatchingContext& Self(KilnContext* context) { return *static_cast<WatchingContext*>(context); }

  int32_t Call(const char* name, const KilnAny* args, int32_t count) {
    const absl::Status status = Serve(packed_, name, args, count);
    if (!status.ok()) fail(this, kKilnRuntimeError, std::string(status.message()).c_str(), nullptr, 0);
    return status.ok() ? 0 : 1;
  }

  KilnContext plain_;
  const relax::PackedFunctions& packed_;
  std::map<void*, int64_t> sizes_;
};

Datum DatumOf(const KilnAny& value) {
  if (value.kind == kKilnNone) return {};
  if (value.kind == kKilnTensor) return View(*value.tensor);
  Sequence items;
  for (int64_t i = 0; i < value.sequence->count; ++i) items.push_back(View(*value.sequence->items[i].tensor));
  return items;
}

Datum DatumOf(const ffi::SerialContext::Output& output, DType dtype) {
  if (output.kind == kKilnNone) return {};
  if (output.kind == kKilnTensor) return View(dtype, output.shape, output.data);
  Sequence items;
  for (const ffi::SerialContext::Output& item : output.items) items.push_back(View(dtype, item.shape, item.data));
  return items;
}

class RoundTrip final : public Instrument {
 public:
  static absl::Status Check(const Module& module) {
    const std::vector<Dialect> dialects = Dialects();
    const script::Source source("printed.py", PrintModule(module, dialects));
    const absl::StatusOr<Module> read = script::ParseModule(source, dialects, ModuleConstants(module, dialects));
    const absl::Status status = read.ok() ? CompareModules(module, *read, dialects) : read.status();
    return status.ok() ? status : Error(status.message(), "\n", source.text());
  }

  absl::Status After(const Pass& pass, const Module& module) override {
    return pass.is_sequence() ? absl::OkStatus() : WithContext(Check(module), "after ", pass.name);
  }
};

}  // namespace

::testing::AssertionResult ReadsBackAfterEveryPass(Module module) {
  CompilingEvaluator evaluator;
  const Pipeline pipeline = MakePipeline(codegen::HostTarget(), evaluator);
  RoundTrip round_trip;
  absl::Status status = RoundTrip::Check(module);
  if (status.ok()) status = RunPass(kiln::Sequence("all", pipeline.All()), std::move(module), {&round_trip}).status();
  return status.ok() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << status.message();
}

Array Floats(std::vector<int64_t> shape, const std::vector<float>& values) {
  return Array::Of(kFloat32, std::move(shape), values);
}

Array Floats(const std::vector<float>& values) { return Floats({std::ssize(values)}, values); }
Array Integer(int64_t value) { return Array::Of<int64_t>(kInt64, {}, {value}); }
Array Truth(bool value) { return Array::Of<uint8_t>(kBool, {}, {static_cast<uint8_t>(value)}); }

ProgramTest::~ProgramTest() {
  for (const auto& [entry, session] : sessions_) KilnSessionFree(session);
  KilnModelFree(model_);
  if (library_ != nullptr) dlclose(library_);
}

Expr ProgramTest::SizeInput(int64_t min) {
  return relax::ReadIntegers(builder_, builder_.AddParam("size", {kInt64, {}}), {.min = min})->at(0);
}

void ProgramTest::Compile(const relax::Values& results) {
  module_.Put(Return(results));
  EXPECT_TRUE(ReadsBackAfterEveryPass(module_));
  path_ = ::testing::TempDir() + ::testing::UnitTest::GetInstance()->current_test_info()->name() + ".so";
  ASSERT_EQ(CompileModule(module_, path_, {.dump_code = {"relax", "tir"}}), absl::OkStatus());
  ASSERT_EQ(KilnModelLoad(path_.c_str(), nullptr, &model_), 0) << KilnLastError();
  library_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(library_, nullptr) << dlerror();
  code_ = static_cast<const KilnLinkedModel*>(dlsym(library_, ffi::kModelSymbol));
  const ffi::Result<ffi::Payload> payload = ffi::ParseLoadedPayload(code_->payload);
  ASSERT_TRUE(payload.ok()) << payload.error().message;
  metadata_ = payload->metadata;
  weights_ = payload->weights.data();
  weight_bytes_ = std::ssize(payload->weights);
}

std::string ProgramTest::Run(const std::vector<Datum>& inputs, const std::string& entry) {
  const std::vector<Datum> copies = Copies(inputs);
  const absl::StatusOr<std::vector<Datum>> results = relax::InterpretValues(module_, entry, copies, {packed_});
  const std::string interpreted = results.ok() ? Outcome(*results, module_.Find<relax::Function>(entry)->params, copies)
                                               : absl::StrCat("error: ", results.status().message());
  std::string compiled = RunCompiled(Copies(inputs), entry);
  EXPECT_EQ(compiled, interpreted);
  EXPECT_EQ(RunInRuntime(Copies(inputs), entry), interpreted);
  return compiled;
}

std::string ProgramTest::RunInRuntime(const std::vector<Datum>& inputs, const std::string& entry) {
  KilnSession*& session = sessions_[entry];
  const KilnSessionOptions options = {.size = sizeof(options), .threads = 2, .entry = entry.c_str()};
  Arguments arguments;
  const std::vector<KilnAny> args = arguments.OfAll(inputs);
  if (session == nullptr && KilnSessionCreate(model_, &options, &session) != 0) {
    return absl::StrCat("error: ", KilnLastError());
  }
  Host host{packed_};
  KilnSessionSetHostCall(session, packed_ ? Host::Call : nullptr, &host);
  if (KilnSessionRunValues(session, args.data(), static_cast<int32_t>(args.size()), nullptr, 0) != 0) {
    // Only the runtime puts the function's name first.
    const std::string error = KilnLastError();
    return "error: " + (error.ends_with("`: " + host.error) ? host.error : error);
  }
  const relax::Function& function = *module_.Find<relax::Function>(entry);
  std::vector<Datum> results;
  for (int i = 0; i < std::ssize(function.results); ++i)
    results.push_back(DatumOf(*KilnSessionResultValue(session, i)));
  return Outcome(results, function.params, inputs);
}

std::string ProgramTest::RunCompiled(const std::vector<Datum>& inputs, const std::string& entry) {
  const auto found = std::ranges::find(metadata_.entries, entry, &ffi::EntryInfo::name);
  if (found == metadata_.entries.end()) return "not compiled";
  const KilnEntry code = code_->entries[found - metadata_.entries.begin()];
  Arguments arguments;
  const std::vector<KilnAny> args = arguments.OfAll(inputs);
  WatchingContext context(packed_);
  if (code(&context, weights_, args.data(), static_cast<int32_t>(args.size())) != 0) return "error: " + context.error();
  EXPECT_EQ(context.live_blocks(), 0);
  allocations_ = context.allocations;
  most_live_blocks_ = context.most_live_blocks;

  const relax::Function& function = *module_.Find<relax::Function>(entry);
  std::vector<Datum> results;
  for (int i = 0; i < std::ssize(function.results); ++i) {
    results.push_back(DatumOf(context.outputs().at(i), function.results[i].value.dtype()));
  }
  return Outcome(results, function.params, inputs);
}

}  // namespace kiln::driver
