#include "tir/rules/cpu/gemm_plan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kMostVectors = 8;
constexpr int64_t kMostRows = 14;
constexpr int64_t kMostRowPointers = 8;   // General registers left for rows that are not evenly spaced.
constexpr int64_t kMostSymbolicRows = 6;  // Each possible remainder is a copy of the tile's code.
constexpr int64_t kRegistersToUnpack = 4;
constexpr int64_t kSpareRegisters = 2;
constexpr int64_t kOperationsToWiden = 2;  // A load and a cast.
constexpr int64_t kLeastRowsPerBlock = 96;
constexpr int64_t kRowsPerUnknownBlock = 144;
constexpr int64_t kLeastRowsPerTeam = 24;

// Times are in the slots of one multiply-add.
constexpr double kLatency = 8;       // Four cycles on two ports.
constexpr double kLoadFromL2 = 3;    // Per vector.
constexpr double kLoadBeyondL2 = 6;  // Per vector.
// A virtual CPU often shares its core, and then issues three instructions in the time of two slots.
constexpr double kIssueOfOperand = 0.67;
constexpr double kMissOverhead = 0.2;  // The part of a line's slower load that the arithmetic does not hide.
constexpr double kLoopOverhead = 0.5;
constexpr double kTileOverhead = 30;
constexpr double kRowPointer = 8;  // To divide a row's number into its coordinates.
constexpr double kLineFromMemory = 20;
constexpr double kLineFromOtherCore = 40;  // Nothing prefetches these, and the result's lines must move as well.

double StepTime(const GemmShape& shape, const CpuModel& cpu, int64_t row_count, int64_t vector_count) {
  const int64_t panel_bytes = shape.k * vector_count * shape.lanes * shape.element_bytes;
  const auto rows = static_cast<double>(row_count);
  const auto vectors = static_cast<double>(vector_count);
  const bool exceeds_l2 = panel_bytes > cpu.l2_bytes * 5 / 8;
  const double panel_load = exceeds_l2 ? kLoadBeyondL2 : panel_bytes > cpu.l1_bytes / 2 ? kLoadFromL2 : 1;
  const double busiest = std::max({rows * vectors, rows + vectors, vectors * panel_load, kLatency});
  const double lines = vectors * static_cast<double>(shape.lanes * shape.element_bytes) / kLineBytes;
  return busiest + kIssueOfOperand * (rows + vectors * static_cast<double>(shape.panel_operations)) +
         kMissOverhead * lines * (panel_load - 1) + kLoopOverhead;
}

// Rows whose stride is a multiple of a large power of two share few sets of L1, and evict each other.
bool RowsCollide(const GemmShape& shape, const CpuModel& cpu, int64_t rows) {
  if (!shape.a_row_stride) return false;
  const int64_t way_bytes = cpu.l1_bytes / cpu.l1_ways;
  const int64_t sets = way_bytes / std::gcd(way_bytes, *shape.a_row_stride);
  return DivideUp(rows, sets) > cpu.l1_ways - 1;
}

bool IsEvenlySpaced(const GemmShape& shape, int64_t rows) { return shape.a_row_stride && shape.even_rows % rows == 0; }

// Cores that split the rows keep them from kernel to kernel, but each must read all of b. Those that split the panels
// get most of a from the others' caches.
double Time(const GemmShape& shape, const CpuModel& cpu, TileShape tile, int64_t teams) {
  const double per_row = 2 * static_cast<double>(tile.vectors) + (IsEvenlySpaced(shape, tile.rows) ? 0 : kRowPointer);
  const auto tile_time = [&](int64_t rows) {
    return static_cast<double>(shape.k) * StepTime(shape, cpu, rows, tile.vectors) + kTileOverhead +
           static_cast<double>(rows) * per_row;
  };
  const int64_t m = std::min(shape.m, DivideUp(DivideUp(shape.m, tile.rows), teams) * tile.rows);
  const int64_t full_tiles = m / tile.rows;
  const int64_t remainder = m % tile.rows;
  const double panel =
      static_cast<double>(full_tiles) * tile_time(tile.rows) + (remainder > 0 ? tile_time(remainder) : 0);
  const auto panels = static_cast<double>(shape.batch * DivideUp(shape.n, tile.columns()));
  const double tasks = panels * static_cast<double>(DivideUp(m, tile.rows));
  const double team_size = cpu.cores / static_cast<double>(teams);
  const double share = std::ceil(tasks / team_size) / tasks;
  const double arithmetic = panel * panels * share * (RowsCollide(shape, cpu, tile.rows) ? 1.5 : 1);

  const double line = kLineBytes * static_cast<double>(teams);
  const double fetching = static_cast<double>(shape.batch) * static_cast<double>(shape.k) *
                          static_cast<double>(shape.n * shape.element_bytes) / kLineBytes / team_size * kLineFromMemory;
  const double exchanging = static_cast<double>(shape.a_bytes) / line * (1 - 1 / team_size) * kLineFromOtherCore;
  return arithmetic + std::max(fetching - arithmetic / 2, fetching / 8) + exchanging;
}

// Many rows, since a few are bound by reading the weights whatever the tile.
GemmShape WithTypicalRows(const GemmShape& shape) {
  return {.batch = 1,
          .m = kLeastRowsPerBlock,
          .n = shape.n,
          .k = shape.k,
          .lanes = shape.lanes,
          .element_bytes = shape.element_bytes,
          .a_row_stride = kLineBytes,
          .m_factor = 1,
          .m_is_symbolic = true,
          .panel_registers = shape.panel_registers,
          .panel_operations = shape.panel_operations,
          .adds_apart = shape.adds_apart};
}

bool Allows(const GemmShape& shape, int64_t rows) {
  if (shape.m_is_symbolic && rows > kMostSymbolicRows && shape.m_factor % rows != 0) return false;
  return rows <= (IsEvenlySpaced(shape, rows) ? kMostRows : kMostRowPointers);
}

int64_t MostRows(const GemmShape& shape, const CpuModel& cpu, int64_t vectors) {
  // Beside the accumulators: the registers of b and one for a, and perhaps one for the product.
  const int64_t spare = cpu.vector_registers - vectors * shape.panel_registers - (shape.adds_apart ? 2 : 1);
  // LLVM may spill sums in every step if an epilogue, or weights that are decoded, find no register free. With 32
  // registers, the last few would gain next to nothing anyway.
  const bool leaves_room = cpu.vector_registers > 16 || shape.panel_operations > kOperationsToWiden;
  if (shape.panel_registers == 1) return (spare - (leaves_room ? kSpareRegisters : 0)) / vectors;
  // A step that unpacks is so long that its accumulators may as well be in memory.
  return spare >= kRegistersToUnpack ? kMostSymbolicRows : 0;
}

bool MayHaveFewRows(const GemmShape& shape) { return shape.m_is_symbolic && shape.m_factor < kLeastRowsPerBlock; }

struct Choice {
  TileShape tile;
  int64_t teams = 1;  // Of cores. Each has rows of its own, and its cores share out the panels.
  double time = std::numeric_limits<double>::infinity();
};

// The best first.
std::vector<Choice> RankTiles(const GemmShape& shape, const CpuModel& cpu) {
  std::vector<Choice> choices;
  const int64_t most_vectors = shape.shares_panels ? RankTiles(WithTypicalRows(shape), cpu)[0].tile.vectors
                                                   : std::min(kMostVectors, DivideUp(shape.n, shape.lanes));
  const int64_t most_teams = shape.batch > 1 || shape.packs_panels || MayHaveFewRows(shape) ? 1 : cpu.cores;
  for (int64_t vectors = shape.shares_panels ? most_vectors : 1; vectors <= most_vectors; ++vectors) {
    if (shape.panel_vectors.value_or(vectors) % vectors != 0) continue;
    for (int64_t rows = 1; rows <= std::min(shape.m, MostRows(shape, cpu, vectors)); ++rows) {
      const TileShape tile{rows, vectors, shape.lanes};
      for (int64_t teams = 1; Allows(shape, rows) && teams <= most_teams; ++teams) {
        if (cpu.cores % teams != 0 || (teams > 1 && shape.m < teams * kLeastRowsPerTeam)) continue;
        choices.push_back({tile, teams, Time(shape, cpu, tile, teams)});
      }
    }
  }
  if (choices.empty()) return {{{1, 1, shape.lanes}}};
  std::ranges::stable_sort(choices, {}, &Choice::time);
  return choices;
}

std::optional<int64_t> ChooseBlock(const GemmShape& shape, const CpuModel& cpu, const Choice& choice) {
  const int64_t row_tiles = DivideUp(shape.m, choice.tile.rows);
  if (shape.packs_panels && !shape.is_band) {
    // A panel is packed once per block, so blocks are only for cores that would have no panel.
    const int64_t blocks = DivideUp(cpu.cores, shape.batch * DivideUp(shape.n, choice.tile.columns()));
    return blocks == 1 || shape.m_is_symbolic ? std::nullopt : std::optional(DivideUp(row_tiles, blocks));
  }
  // Weights that stay in L2 can be swept for each row of tiles, which reads a and writes the result in order.
  const int64_t room = cpu.l2_bytes / 2;
  const int64_t b_bytes = shape.k * shape.n * shape.element_bytes;
  if (b_bytes <= room && b_bytes <= shape.a_bytes + shape.m * shape.n * shape.element_bytes) return 1;
  if (shape.is_band) return std::nullopt;
  // A block also takes some time over the rows that it turns out not to have.
  if (MayHaveFewRows(shape))
    return shape.batch > 1 ? std::nullopt : std::optional(DivideUp(kRowsPerUnknownBlock, choice.tile.rows));
  const int64_t most_rows = std::max(room / (shape.a_bytes / shape.m), kLeastRowsPerBlock);
  const int64_t blocks = choice.teams * std::max<int64_t>((shape.m / choice.teams + most_rows * 3 / 4) / most_rows, 1);
  return blocks == 1 && !shape.m_is_symbolic ? std::nullopt : std::optional(DivideUp(row_tiles, blocks));
}

// In tiles, with 0 for one block of all rows.
std::set<int64_t> SizesOfBlocks(const GemmShape& shape, const CpuModel& cpu, TileShape tile) {
  const int64_t row_tiles = DivideUp(shape.m, tile.rows);
  std::set<int64_t> sizes = {0, 1, 2, 4, 8, 16, 32, 64};
  for (const int64_t rounds : {1, 2, 3, 4}) sizes.insert(DivideUp(row_tiles, rounds * cpu.cores));
  if (!shape.m_is_symbolic) sizes.erase(sizes.lower_bound(row_tiles), sizes.end());
  return sizes;
}

}  // namespace

GemmPlan PlanGemm(const GemmShape& shape, const CpuModel& cpu, Decisions& decisions) {
  const std::vector<Choice> choices = RankTiles(shape, cpu);
  std::vector<std::vector<int64_t>> tiles;
  for (const Choice& choice : choices) tiles.push_back({choice.tile.vectors, choice.tile.rows});
  const Choice& choice = choices[decisions.Pick({"vectors", "rows"}, tiles)];
  const int64_t block =
      decisions.Choose("block", ChooseBlock(shape, cpu, choice).value_or(0), SizesOfBlocks(shape, cpu, choice.tile));
  const std::optional<int64_t> tiles_per_block = block > 0 ? std::optional(block) : std::nullopt;
  return {choice.tile, tiles_per_block, tiles_per_block > 1 && MayHaveFewRows(shape)};
}

}  // namespace kiln::tir::cpu
