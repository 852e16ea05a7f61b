// Prints the embedding of a sentence, by an encoder such as all-MiniLM-L6-v2:
//
//   embed MODEL.so 101 7592 2088 102
//
// The numbers are token ids. The embedding is the mean of the tokens' states, scaled to length 1.
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <kiln/runtime.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

std::vector<float> Embed(kiln::Session& session, const std::vector<int64_t>& ids) {
  const std::vector<int64_t> shape = {1, static_cast<int64_t>(ids.size())};
  const std::vector<int64_t> ones(ids.size(), 1);
  const std::vector<int64_t> zeros(ids.size(), 0);
  std::vector<kiln::Tensor> inputs;
  for (int32_t i = 0; i < session.entry().input_count; ++i) {
    const std::string name = session.entry().inputs[i]->name;
    inputs.emplace_back((name == "attention_mask" ? ones : name == "token_type_ids" ? zeros : ids).data(), shape);
  }
  const kiln::Tensor states = session.Run(inputs).at(0);

  std::vector<float> embedding(states.shape().at(2));
  for (int64_t i = 0; i < states.size(); ++i) embedding[i % embedding.size()] += states.data<float>()[i];
  float squares = 0;
  for (const float value : embedding) squares += value * value;
  for (float& value : embedding) value /= std::sqrt(squares);
  return embedding;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: embed MODEL.so TOKEN_ID...");
  std::vector<int64_t> ids;
  for (int i = 2; i < argc; ++i) ids.push_back(std::stoll(argv[i]));
  kiln::Session session{kiln::Model(argv[1])};
  for (const float value : Embed(session, ids)) std::cout << value << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
