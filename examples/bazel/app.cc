// Recognises a digit with a model that is linked into the program.
#include <algorithm>
#include <iostream>
#include <kiln/runtime.hpp>
#include <string_view>
#include <vector>

#include "digits.h"

constexpr std::string_view kDrawing =
    " ###### "
    "     ## "
    "     #  "
    "  ##### "
    "    #   "
    "   ##   "
    "   #    "
    "  ##    ";

int main() {
  std::vector<float> ink;
  for (const char pixel : kDrawing) ink.push_back(pixel == '#' ? 1 : 0);
  kiln::Session session{kiln::Model(kiln_model_digits)};
  const float* probabilities = session.Run({{ink.data(), {1, 1, 8, 8}}}).at(0).data<float>();
  std::cout << "It is a " << std::max_element(probabilities, probabilities + 10) - probabilities << "\n";
}
