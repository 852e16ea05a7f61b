#include "codegen/gpu/kernel_printer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/log/log.h"
#include "codegen/source/expr_printer.h"
#include "ir/expr/build.h"
#include "tir/gpu/check_launches.h"
#include "tir/gpu/threads.h"
#include "tir/gpu/tile_instructions.h"
#include "tir/ir/visit.h"

namespace kiln::codegen {
namespace {

namespace gpu = tir::gpu;
using arith::Interval;

constexpr int64_t kVectorBytes = ffi::kDeviceVectorBytes;

bool IsInMainMemory(const Buffer& buffer) {
  return buffer->scope == Scope::kGlobal || buffer->scope == Scope::kConstant;
}

class KernelPrinter {
 public:
  KernelPrinter(const tir::PrimFunc& launch, const Language& language, const GpuModel& gpu, ffi::DeviceProgram& program)
      : launch_(launch),
        language_(language),
        gpu_(gpu),
        shape_(gpu::BlockShape::Of(launch.body)),
        writer_(language),
        exprs_(writer_, std::bind_front(&KernelPrinter::Fail, this)),
        checks_(program.checks),
        head_{absl::StrCat(StemOf(launch.name), "_k", program.kernels.size()), shape_.threads()} {}

  std::string Print(ffi::DeviceKernel& kernel) {
    const std::string body = writer_.Nested([&] {
      DeclareArguments(kernel);
      kernel.shared_bytes = DeclareSharedMemory();
      if (kernel.uses_status) writer_.Line("if (", exprs_.Element(status_, {0}), " != 0) return;");
      Print(launch_.body);
    });
    head_.uses_float64 = writer_.optional_types().contains("float64");
    kernel.symbol = head_.symbol;
    kernel.threads = head_.threads;
    return absl::StrCat("\n", language_.open_kernel(head_), body, "}\n");
  }

  const SourceWriter& writer() const { return writer_; }

 private:
  Arithmetic& arithmetic() { return exprs_.arithmetic(); }

  // The first thread that fails reports the check's place in the program's list, and its details.
  void Fail(KilnErrorKind kind, const std::string& message, const std::vector<Expr>& details) {
    auto known = std::ranges::find_if(
        checks_, [&](const ffi::DeviceCheck& check) { return check.kind == kind && check.message == message; });
    if (known == checks_.end()) known = checks_.insert(known, {kind, message});
    std::vector<Expr> words = {static_cast<int64_t>(known - checks_.begin())};
    words.insert(words.end(), details.begin(), details.end());
    const auto report = [&] {
      for (int64_t i = 0; i < std::ssize(words); ++i) {
        const Operand word = arithmetic().Convert(exprs_.Print(words[i]), kInt64);
        writer_.Line(exprs_.Element(status_, {i + 1}), " = ", Bare(word.text), ";");
      }
    };
    writer_.Braces(absl::StrCat("if (claim(", exprs_.NameOf(status_), "))"), writer_.Nested(report));
    writer_.Line("return;");
  }

  std::string_view SpaceOf(const Buffer& buffer) const {
    if (IsInMainMemory(buffer)) return language_.global_space;
    return buffer->scope == Scope::kShared ? language_.shared_space : language_.private_space;
  }

  // Names one word. It comes from the `table`, if there is one, and else is the kernel's next.
  void DeclareWord(const std::string& type, const std::string& name, const Buffer& table) {
    const std::string declaration =
        absl::StrCat(type, " ", type.ends_with('*') ? absl::StrCat(language_.no_alias, " ") : "", name);
    if (!table) head_.parameters.push_back(declaration);
    if (!table && language_.names_parameters) return;
    const std::string word =
        table ? exprs_.Element(table, {words_in_table_++}) : absl::StrCat("words[", head_.parameters.size() - 1, "]");
    writer_.Line(declaration, " = ",
                 language_.has_pointers ? absl::StrCat("(", type, ")", word) : absl::StrCat(type, "(", word, ")"), ";");
  }

  void DeclareAddress(const Buffer& buffer, bool is_written, bool is_coherent, const Buffer& table) {
    const std::string pointer =
        absl::StrCat(language_.global_space, is_written ? "" : "const ", writer_.Type(StoredAs(buffer->dtype)), "*");
    DeclareWord(language_.has_pointers ? pointer : "u64", exprs_.Define(buffer, is_coherent), table);
  }

  void DeclareArguments(ffi::DeviceKernel& kernel) {
    kernel.addresses = launch_.params.size();
    kernel.takes_table =
        std::ssize(launch_.params) + std::ssize(launch_.scalars) + (kernel.uses_status ? 1 : 0) > gpu_.max_arguments;
    Buffer table;
    if (kernel.takes_table) DeclareAddress(table = Buffer("table", kUInt64, {1}), false, false, {});
    const std::vector<Buffer> written = tir::BuffersWritten(launch_.body), read = tir::BuffersRead(launch_.body);
    const bool cooperates = gpu::Cooperates(launch_.body);
    for (const Buffer& param : launch_.params) {
      const bool is_written = std::ranges::count(written, param) > 0;
      DeclareAddress(param, is_written, cooperates && is_written && std::ranges::count(read, param) > 0, table);
    }
    for (const Var& scalar : launch_.scalars) {
      const std::string name = writer_.NewName(scalar.name());
      DeclareWord("i64", name, table);
      const Operand word = {name, kInt64, Intersect(RangeOf(scalar.dtype()), Interval(0, INT64_MAX)), false};
      exprs_.Define(scalar, arithmetic().Convert(word, scalar.dtype()));
      analyzer_.BindSize(scalar);
    }
    if (kernel.uses_status) DeclareAddress(status_, true, false, table);
  }

  int64_t DeclareSharedMemory() {
    int64_t bytes = 0;
    tir::Walk(launch_.body, [&](const tir::Stmt& stmt) {
      if (!stmt.Is<tir::Allocate>() || stmt.As<tir::Allocate>()->buffer->scope != Scope::kShared) return;
      const Buffer& buffer = stmt.As<tir::Allocate>()->buffer;
      const std::string pointer = absl::StrCat(language_.shared_space, writer_.Type(StoredAs(buffer->dtype)), "*");
      if (language_.pools_shared) {
        writer_.Line(pointer, " ", exprs_.Define(buffer), " = (", pointer, ")(shared_pool + ", bytes, ");");
      } else {
        head_.shared_arrays.push_back(Array(buffer, *Product(buffer->shape).AsInt()));
      }
      bytes += gpu::SharedBytes(buffer);
    });
    return bytes;
  }

  std::string Array(const Buffer& buffer, int64_t size) {
    const bool may_hold_vectors = language_.has_pointers && size > 1;
    return absl::StrCat(writer_.Type(StoredAs(buffer->dtype)), " ", exprs_.Define(buffer), "[",
                        std::max<int64_t>(size, 1), "]", may_hold_vectors ? " __attribute__((aligned(16)))" : "");
  }

  void Print(const tir::Stmt& stmt) {
    stmt.Visit([&](const auto& node) { this->PrintNode(node); });
  }

  // `body` under `condition`, which may be empty.
  void PrintIf(const std::string& condition, SourceWriter::Body body) {
    condition.empty() ? body() : writer_.Braces(absl::StrCat("if (", Bare(condition), ")"), writer_.Nested(body));
  }

  template <class Node>
  void PrintNode(const Node& /*node*/) {
    LOG(FATAL) << Node::kName << " was not lowered";
  }

  void PrintNode(const tir::Seq& seq) {
    for (const tir::Stmt& stmt : seq.stmts) Print(stmt);
  }

  void PrintNode(const tir::If& branch) {
    const std::string head = absl::StrCat("if (", Bare(exprs_.Print(branch.condition).text), ")");
    const std::string then_case = writer_.Nested([&] { Print(branch.then_case); });
    writer_.Braces(head, then_case, branch.else_case ? writer_.Nested([&] { Print(branch.else_case); }) : "");
  }

  void PrintNode(const tir::Bind& bind) {
    analyzer_.BindValue(bind.var, bind.value);
    exprs_.Define(bind.var, arithmetic().Named(exprs_.Print(bind.value), bind.var.name()));
  }

  void PrintNode(const tir::Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    if (buffer->scope == Scope::kShared) {
      bound_at_allocation_[buffer] = bound_;
      return;
    }
    const bool has_axis_of_owners =
        buffer->scope == Scope::kThread || (buffer->scope == Scope::kFragment && bound_.warp == nullptr);
    const int64_t size = *Product(absl::MakeConstSpan(buffer->shape).subspan(has_axis_of_owners ? 1 : 0)).AsInt();
    if (buffer->scope != Scope::kFragment) return writer_.Line(Array(buffer, size), ";");
    const int64_t side = gpu::TileSide(gpu_.matrices);
    const Buffer tiles(buffer->name, buffer->dtype, {size / (side * side)}, Scope::kLocal);
    fragments_[buffer] = {tiles, has_axis_of_owners};
    writer_.Line(buffer->dtype == kFloat32 ? "SumTile " : "FactorTile ", exprs_.Define(tiles), "[", tiles->shape[0],
                 "];");
  }

  void PrintNode(const tir::Store& store) {
    PrintIf(OnlyOneStores(store.buffer), [&] {
      const Operand value =
          arithmetic().Convert(exprs_.Print(store.value), store.buffer->dtype.is_bool() ? kUInt8 : store.buffer->dtype);
      writer_.Line(exprs_.Element(store.buffer, store.indices), " = ", Bare(value.text), ";");
    });
  }

  void PrintNode(const tir::Assert& check) {
    exprs_.Check(kKilnValueError, check.condition, check.message, check.details);
  }
  void PrintNode(const tir::Barrier& /*barrier*/) { writer_.Line("sync_block();"); }

  void PrintNode(const tir::AwaitCopies& wait) {
    if (gpu_.has_async_copies) writer_.Line("await_copies<", wait.in_flight, ">();");
  }

  void PrintNode(const tir::For& loop) {
    analyzer_.BindLoop(loop.var, loop.extent);
    if (gpu::TileInstruction::Marks(loop))
      return PrintInstruction(gpu::TileInstruction::Of(loop, gpu_.matrices, analyzer_).value());
    if (gpu::IsOverBlocks(loop)) return PrintBlocks(loop);
    if (gpu::IsWithinBlock(loop)) return PrintThreads(loop);
    if (loop.kind == tir::LoopKind::kVectorized && language_.has_pointers) return PrintVectorCopy(loop);
    const Operand extent = arithmetic().Named(exprs_.Print(loop.extent));
    const std::string name = writer_.NewName(loop.var.name());
    exprs_.Define(loop.var,
                  {name, extent.dtype, Interval(0, std::max<Interval::Wide>(extent.range.max() - 1, 0)), false});
    if (loop.kind != tir::LoopKind::kSerial) writer_.Line(language_.unroll);
    writer_.Braces(absl::StrCat("for (", writer_.Type(extent.dtype), " ", name, " = 0; ", name, " < ", extent.text,
                                "; ++", name, ")"),
                   writer_.Nested([&] { Print(loop.body); }));
  }

  // The runtime refuses more blocks than an int32 counts.
  void PrintBlocks(const tir::For& loop) {
    const int64_t most = std::clamp<int64_t>(loop.extent.AsInt().value_or(INT32_MAX), 1, INT32_MAX);
    if (language_.overshoots) writer_.Line("if (block_id >= ", exprs_.Print(loop.extent).text, ") return;");
    exprs_.Define(loop.var, {"block_id", kInt32, Interval(0, most - 1), false});
    Print(loop.body);
  }

  // The thread's place among `count`, where those in each run of `stride` have the same.
  Operand PlaceOfThread(int64_t stride, int64_t count) {
    Operand place = {"thread_id", kInt32, Interval(0, shape_.threads() - 1), false};
    if (stride > 1) place = arithmetic().Apply(BinaryOp::kFloorDiv, kIndex, place, exprs_.Print(stride));
    return place.range.max() < count ? place
                                     : arithmetic().Apply(BinaryOp::kFloorMod, kIndex, place, exprs_.Print(count));
  }

  Operand PlaceAlong(int dimension) {
    int64_t stride = 1;
    for (int faster = 0; faster < dimension; ++faster) stride *= shape_.extents[faster];
    return PlaceOfThread(stride, shape_.extents[dimension]);
  }

  void PrintThreads(const tir::For& loop) {
    const std::optional<int> dimension = gpu::ThreadDimension(loop);
    Operand place =
        arithmetic().Named(dimension ? PlaceAlong(*dimension) : PlaceOfThread(kWarpSize, shape_.threads() / kWarpSize));
    const int64_t extent = *loop.extent.AsInt();
    const std::string is_inside = place.range.max() < extent ? "" : absl::StrCat(place.text, " < ", extent);
    place.range = Interval(0, std::max<int64_t>(extent - 1, 0));
    exprs_.Define(loop.var, place);

    const Bound outer = bound_;
    (dimension ? bound_.threads[*dimension] : bound_.warp) = &loop;
    const bool was_async = std::exchange(in_async_, in_async_ || (gpu::IsAsync(loop) && gpu_.has_async_copies));
    PrintIf(is_inside, [&] { Print(loop.body); });
    in_async_ = was_async;
    bound_ = outer;
  }

  // Where several threads run a statement alike, the condition that picks one. The iterations of a loop around the
  // allocation of a shared buffer are alike for that buffer.
  std::string OnlyOneStores(const Buffer& buffer) {
    if (buffer->scope != Scope::kShared && !IsInMainMemory(buffer)) return "";
    const Bound& alike = bound_at_allocation_[buffer];
    if (bound_.warp != alike.warp) return PlaceOfThread(1, kWarpSize).text + " == 0";
    std::string condition;
    for (int dimension = 0; dimension < 3; ++dimension) {
      if (bound_.threads[dimension] != alike.threads[dimension] || shape_.extents[dimension] == 1) continue;
      absl::StrAppend(&condition, condition.empty() ? "" : " && ", PlaceAlong(dimension).text, " == 0");
    }
    return condition;
  }

  // As `stage-vectors` leaves it.
  void PrintVectorCopy(const tir::For& loop) {
    const tir::Store& store = *loop.body.As<tir::Store>();
    const Load& load = *store.value.As<Load>();
    const int64_t lanes = *loop.extent.AsInt(), bytes = std::min(lanes * load.dtype.bytes(), kVectorBytes);
    const std::string_view vector = bytes == 16 ? "uint4" : bytes == 8 ? "uint2" : "ushort2";
    const bool is_async =
        in_async_ && bytes == kVectorBytes && store.buffer->scope == Scope::kShared && IsInMainMemory(load.buffer);
    PrintIf(OnlyOneStores(store.buffer), [&] {
      for (int64_t lane = 0; lane < lanes; lane += bytes / load.dtype.bytes()) {
        const std::string from = exprs_.Element(load.buffer, Substitute(load.indices, {{loop.var, lane}}));
        const std::string to = exprs_.Element(store.buffer, Substitute(store.indices, {{loop.var, lane}}));
        is_async ? writer_.Line("copy_async(&", to, ", &", from, ");")
                 : writer_.Line("*(", SpaceOf(store.buffer), vector, "*)&", to, " = *(", SpaceOf(load.buffer), "const ",
                                vector, "*)&", from, ";");
      }
    });
  }

  void PrintInstruction(const gpu::TileInstruction& instruction) {
    constexpr auto kFunctions =
        std::to_array({"clear_tile", "load_tile", "load_tile_transposed", "multiply_tiles_", "store_tile"});
    std::string call = kFunctions.at(static_cast<size_t>(instruction.op));
    if (instruction.op == gpu::TileOp::kMultiply) call += instruction.fragments[1].buffer->dtype.name();
    std::string_view separator = "(";
    for (const auto& [buffer, tile] : instruction.fragments) {
      const auto& [tiles, has_axis_of_warps] = fragments_.at(buffer);
      Shape counts = buffer->shape;
      for (Expr& count : absl::MakeSpan(counts).last(2)) count = FloorDiv(count, gpu::TileSide(gpu_.matrices));
      const size_t first = has_axis_of_warps ? 1 : 0;
      const Expr index =
          FlatIndex(absl::MakeConstSpan(tile).subspan(first), absl::MakeConstSpan(counts).subspan(first));
      absl::StrAppend(&call, std::exchange(separator, ", "), exprs_.Element(tiles, {index}));
    }
    if (const auto& [buffer, offset, stride] = instruction.memory; buffer) {
      absl::StrAppend(&call, ", &", exprs_.Element(buffer, {offset}), ", ", Bare(exprs_.Print(stride).text));
    }
    writer_.Line(call, ");");
  }

  // The innermost loop on each axis.
  struct Bound {
    std::array<const tir::For*, 3> threads = {};
    const tir::For* warp = nullptr;
  };

  struct Fragment {
    Buffer tiles;
    bool has_axis_of_warps;
  };

  const tir::PrimFunc& launch_;
  const Language& language_;
  const GpuModel& gpu_;
  gpu::BlockShape shape_;
  Buffer status_{"status", kInt64, {static_cast<int64_t>(sizeof(ffi::DeviceStatus) / sizeof(int64_t))}};
  SourceWriter writer_;
  ExprPrinter exprs_;
  std::vector<ffi::DeviceCheck>& checks_;
  KernelHead head_;
  arith::Analyzer analyzer_;
  absl::flat_hash_map<Buffer, Fragment> fragments_;
  absl::flat_hash_map<Buffer, Bound> bound_at_allocation_;
  int64_t words_in_table_ = 0;

  // Of the statement that is being printed.
  Bound bound_;
  bool in_async_ = false;
};

}  // namespace

std::string PrintKernel(const tir::PrimFunc& launch, const Language& language, const GpuModel& gpu, bool obeys_status,
                        ffi::DeviceProgram& program) {
  ffi::DeviceKernel kernel = {
      .module = static_cast<uint32_t>(program.modules.size() - 1),
      .uses_status = obeys_status && gpu::MayStray(launch.body) && !gpu::Cooperates(launch.body)};
  KernelPrinter printer(launch, language, gpu, program);
  std::string source = printer.Print(kernel);
  program.kernels.push_back(std::move(kernel));
  for (const std::string& type : printer.writer().optional_types()) {
    if (std::ranges::count(program.types, type) == 0) program.types.push_back(type);
  }
  return source;
}

}  // namespace kiln::codegen
