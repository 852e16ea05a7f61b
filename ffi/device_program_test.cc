#include "ffi/device_program.h"

#include <string>

#include "gtest/gtest.h"

namespace kiln::ffi {
namespace {

DeviceProgram Sample() {
  return {
      .device = kDLCUDA,
      .modules = {{{{"sm_90", std::string("\177ELF\0", 5)}, {"source", "void add_0();"}}}},
      .kernels = {{"add_0", 0, 128, 4096, 3, true, false}},
      .checks = {{kKilnIndexError, "index {} is out of range"}},
      .types = {"float64"},
  };
}

TEST(DeviceProgram, ReadsBackWhatWasWritten) {
  const Result<DeviceProgram> read = DecodeDeviceProgram(EncodeDeviceProgram(Sample()));
  ASSERT_TRUE(read.ok());
  EXPECT_EQ(read->modules[0].Find("sm_90")->bytes.size(), 5);
  EXPECT_EQ(read->modules[0].Find("sm_80"), nullptr);
  EXPECT_EQ(read->kernels[0].shared_bytes, 4096);
  EXPECT_EQ(EncodeDeviceProgram(*read), EncodeDeviceProgram(Sample()));
}

TEST(DeviceProgram, RefusesAKernelWithoutAModuleAndAModuleWithoutSource) {
  DeviceProgram astray = Sample();
  astray.kernels[0].module = 1;
  EXPECT_FALSE(DecodeDeviceProgram(EncodeDeviceProgram(astray)).ok());
  DeviceProgram sourceless = Sample();
  sourceless.modules[0].images.pop_back();
  EXPECT_FALSE(DecodeDeviceProgram(EncodeDeviceProgram(sourceless)).ok());
}

}  // namespace
}  // namespace kiln::ffi
