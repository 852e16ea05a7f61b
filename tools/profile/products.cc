#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/profile/families.h"

namespace kiln::profile {
namespace {

Numbers Batch(int64_t count) { return count > 1 ? Numbers{count} : Numbers{}; }

// What products of any sizes share.
struct Product {
  Product(Settings& settings, Draft& draft)
      : layout(settings.OneOf("layout", {"nn", "nt", "tn", "tt"})), epilogue(Draft::ReadEpilogue(settings)) {
    draft.ReadWeights(settings);
  }

  void Write(Draft& draft, const Numbers& batch, int64_t m, int64_t n, int64_t k) const {
    const int64_t first = std::ssize(batch);
    const Numbers flip = Joined({Range(0, first), {first + 1, first}});
    const std::string a = layout[0] == 'n' ? draft.Input(Joined({batch, {m, k}}))
                                           : draft.Transposed(draft.Input(Joined({batch, {k, m}})), flip);
    const std::string b = layout[1] == 'n' ? draft.Weight(Joined({batch, {k, n}}))
                                           : draft.Transposed(draft.Weight(Joined({batch, {n, k}})), flip);
    draft.Return(draft.WithEpilogue(draft.Let(a, " @ ", b), Joined({batch, {m, n}}), epilogue));
  }

  std::string layout;
  std::vector<std::string> epilogue;
};

// The letters of `term` that `other` has, or lacks.
std::string Filtered(std::string term, std::string_view other, bool keeps_shared) {
  std::erase_if(term, [&](char letter) { return (other.find(letter) != std::string::npos) != keeps_shared; });
  return term;
}

Numbers AxesOf(std::string_view letters, std::string_view term) {
  Numbers axes;
  for (const char letter : letters) axes.push_back(static_cast<int64_t>(term.find(letter)));
  return axes;
}

bool IsContraction(const std::vector<std::string>& terms) {
  const std::string all = absl::StrJoin(terms, "");
  const auto has_repeats = [](const std::string& term) {
    return std::set(term.begin(), term.end()).size() != term.size();
  };
  const auto is_shared = [&](char letter) {
    return absl::ascii_isalpha(letter) && std::ranges::count(all, letter) > 1;
  };
  return terms.size() == 3 && !terms[0].empty() && !terms[1].empty() && std::ranges::none_of(terms, has_repeats) &&
         std::ranges::all_of(all, is_shared);
}

}  // namespace

void WriteGemm(Settings& settings, Draft& draft) {
  const int64_t m = settings.Number("m"), n = settings.Number("n"), k = settings.Number("k");
  const Numbers batch = Batch(settings.Number("batch", 1));
  Product(settings, draft).Write(draft, batch, m, n, k);
}

void WriteGroupedGemm(Settings& settings, Draft& draft) {
  const Numbers m = settings.List("m"), n = settings.Each("n", m.size()), k = settings.Each("k", m.size());
  const Product product(settings, draft);
  for (size_t i = 0; i < m.size(); ++i) product.Write(draft, {}, m[i], n[i], k[i]);
}

void WriteGemmGemm(Settings& settings, Draft& draft) {
  const int64_t m = settings.Number("m"), n = settings.Number("n"), k = settings.Number("k"), o = settings.Number("o");
  const Numbers batch = Batch(settings.Number("batch", 1));
  const std::string between = settings.OneOf("between", {"nothing", "relu", "gelu", "softmax"});
  draft.ReadWeights(settings);
  const std::string a = draft.Input(Joined({batch, {m, k}}));
  std::string middle = draft.Let(a, " @ ", draft.Weight(Joined({batch, {k, n}})));
  if (between != "nothing") middle = draft.Let("R.nn.", between, "(", middle, ")");
  draft.Return(draft.Let(middle, " @ ", draft.Weight(Joined({batch, {n, o}}))));
}

void WriteContraction(Settings& settings, Draft& draft) {
  const std::string equation = settings.Text("equation");
  const Numbers a_shape = settings.List("a"), b_shape = settings.List("b");
  const std::vector<std::string> epilogue = Draft::ReadEpilogue(settings);
  draft.ReadWeights(settings);
  const std::pair<std::string, std::string> sides = absl::StrSplit(equation, absl::MaxSplits("->", 1));
  std::vector<std::string> terms = absl::StrSplit(sides.first, ',');
  terms.push_back(sides.second);
  settings.Require(
      IsContraction(terms) && !sides.second.empty(),
      "the equation needs two factors and a result, as in 'mk,kn->mn', with each letter once in two or three of them");
  if (!settings.Finish().ok()) return;
  const std::string &a = terms[0], &b = terms[1], &c = terms[2];
  settings.Require(a.size() == a_shape.size() && b.size() == b_shape.size(),
                   "a and b need an extent for each of their letters");
  if (!settings.Finish().ok()) return;

  std::map<char, int64_t> extents;
  const Numbers all = Joined({a_shape, b_shape});
  for (size_t i = 0; const char letter : a + b) {
    settings.Require(extents.emplace(letter, all[i]).first->second == all[i],
                     absl::StrCat("a and b differ along ", std::string(1, letter)));
    ++i;
  }
  const auto shape_of = [&](std::string_view letters) {
    Numbers shape;
    for (const char letter : letters) shape.push_back(extents.at(letter));
    return shape;
  };
  const std::string shared = Filtered(a, b, true), batch = Filtered(shared, c, true),
                    depth = Filtered(shared, c, false);
  const std::string rows = Filtered(a, b, false), columns = Filtered(b, a, false);
  const auto as_matrices = [&](const std::string& value, const std::string& term, const std::string& down,
                               const std::string& across) {
    const auto size = [&](const std::string& letters) {
      return absl::StrJoin(Joined({{1}, shape_of(letters)}), " * ");
    };
    const std::string batches = batch.empty() ? "" : size(batch) + ", ";
    return draft.Let("R.reshape(", draft.Transposed(value, AxesOf(batch + down + across, term)), ", [", batches,
                     size(down), ", ", size(across), "])");
  };
  const std::string left = as_matrices(draft.Input(a_shape), a, rows, depth),
                    right = as_matrices(draft.Weight(b_shape), b, depth, columns);
  const std::string order = batch + rows + columns;
  const std::string product = draft.Let("R.reshape(", left, " @ ", right, ", ", Listed(shape_of(order)), ")");
  draft.Return(draft.WithEpilogue(draft.Transposed(product, AxesOf(c, order)), shape_of(c), epilogue));
}

}  // namespace kiln::profile
