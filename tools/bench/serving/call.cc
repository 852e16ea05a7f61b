// What a call through the C API costs when the model does next to nothing.
#include <array>
#include <kiln/runtime.hpp>

#include "benchmark/benchmark.h"
#include "tools/bench/serving/trivial.h"

namespace {

void Call(benchmark::State& state, int32_t output_count) {
  const kiln::Session session{kiln::Model(kiln_model_trivial)};
  std::array<float, 12> elements = {};
  const std::array<kiln::Tensor, 3> tensors = {{{&elements[0], {4}}, {&elements[4], {4}}, {&elements[8], {4}}}};
  const std::array views = {tensors[0].view(), tensors[1].view(), tensors[2].view()};
  while (state.KeepRunning()) {
    if (KilnSessionRun(session.get(), views.data(), 2, &views[2], output_count) != 0)
      state.SkipWithError(KilnLastError());
  }
}

BENCHMARK_CAPTURE(Call, into_the_callers_buffer, 1);
BENCHMARK_CAPTURE(Call, into_the_sessions_memory, 0);

}  // namespace

BENCHMARK_MAIN();
