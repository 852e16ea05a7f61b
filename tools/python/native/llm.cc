// The C API for language models, as it is. kiln/llm has checked the shapes of the arrays.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <utility>
#include <vector>

#include "runtime/llm/kiln_llm.h"
#include "tools/python/native/artifact.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"

namespace kiln::python {
namespace {

using Tokens = nb::ndarray<const int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Logits = nb::ndarray<float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Row = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void Call(const auto& function) {
  if (const KilnStatus status = WithoutGil(function); status != 0)
    Raise(ffi::Error{static_cast<KilnErrorKind>(status), KilnLlmLastError()});
}

class Llm {
 public:
  Llm(const Artifact& artifact, int64_t cache_tokens, int64_t chunk_tokens) {
    const KilnLlmOptions options = {.size = sizeof options,
                                    .pool = artifact.pool.get(),
                                    .cache_tokens = cache_tokens,
                                    .chunk_tokens = chunk_tokens};
    KilnLlm* made = nullptr;
    Call([&] { return KilnLlmCreate(artifact.model.get(), &options, &made); });
    llm_ = {made, KilnLlmFree};
  }

  nb::tuple Describe() const {
    const KilnLlmInfo& info = *KilnLlmDescribe(llm_.get());
    return nb::make_tuple(info.vocabulary, info.context, info.page_tokens, info.pages, info.free_pages, info.shard,
                          info.shards, info.chunk_tokens);
  }

  int64_t Add(int64_t parent) {
    KilnLlmSequence sequence = 0;
    Call([&] { return KilnLlmAdd(llm_.get(), parent, &sequence); });
    return sequence;
  }

  void Remove(int64_t sequence) {
    Call([&] { return KilnLlmRemove(llm_.get(), sequence); });
  }

  int64_t Length(int64_t sequence) const { return KilnLlmLength(llm_.get(), sequence); }

  void Truncate(int64_t sequence, int64_t length) {
    Call([&] { return KilnLlmTruncate(llm_.get(), sequence, length); });
  }

  void Prefill(int64_t sequence, const Tokens& tokens, const Logits& logits) {
    Call([&] {
      return KilnLlmPrefill(llm_.get(), sequence, tokens.data(), std::ssize(tokens), logits.data(),
                            logits.shape_ptr()[0]);
    });
  }

  void Decode(const std::vector<int64_t>& sequences, const Tokens& tokens, const Logits& logits) {
    Call([&] {
      return KilnLlmDecode(llm_.get(), sequences.data(), tokens.data(), std::ssize(sequences), logits.data());
    });
  }

 private:
  std::shared_ptr<KilnLlm> llm_;
};

int32_t Sample(const Row& logits, double temperature, int64_t top_k, double top_p, uint64_t seed, uint64_t draw) {
  const KilnLlmSampling sampling = {sizeof sampling, temperature, top_k, top_p, seed};
  int32_t token = 0;
  Call([&] { return KilnLlmSample(logits.data(), std::ssize(logits), &sampling, draw, &token); });
  return token;
}

std::pair<int32_t, int32_t> Rank() {
  std::pair<int32_t, int32_t> place;
  Call([&] { return KilnLlmRank(&place.first, &place.second); });
  return place;
}

}  // namespace

void BindLanguageModels(nb::module_& extension) {
  nb::class_<Llm>(extension, "Llm")
      .def(nb::init<const Artifact&, int64_t, int64_t>())
      .def("describe", &Llm::Describe)
      .def("add", &Llm::Add)
      .def("remove", &Llm::Remove)
      .def("length", &Llm::Length)
      .def("truncate", &Llm::Truncate)
      .def("prefill", &Llm::Prefill)
      .def("decode", &Llm::Decode);
  extension.def("sample", Sample).def("mpi_rank", Rank);
}

}  // namespace kiln::python
