#include "absl/strings/str_join.h"
#include "tools/profile/families.h"

namespace kiln::profile {
namespace {

struct Image {
  explicit Image(Settings& settings)
      : batch(settings.Number("batch", 1)),
        channels(settings.Number("channels")),
        size(settings.List("size")),
        kernel(settings.Each("kernel", size.size())),
        strides(settings.Each("stride", size.size(), 1)),
        dilations(settings.Each("dilation", size.size(), 1)),
        pads(settings.Each("pad", size.size(), 0, 0)),
        has_channels_first(settings.OneOf("layout", {"nhwc", "nchw"}) == "nchw") {
    for (size_t i = 0; i < size.size(); ++i) {
      const int64_t room = size[i] + 2 * pads[i] - ((kernel[i] - 1) * dilations[i] + 1);
      settings.Require(room >= 0, "the kernel is larger than the padded image");
      places.push_back(room / strides[i] + 1);
    }
  }

  int64_t rank() const { return std::ssize(size) + 2; }

  // The operators take and give the channels last.
  std::string Input(Draft& draft) const {
    if (!has_channels_first) return draft.Input(Joined({{batch}, size, {channels}}));
    return draft.Transposed(draft.Input(Joined({{batch, channels}, size})), Joined({{0}, Range(2, rank()), {1}}));
  }
  void Return(Draft& draft, const std::string& value) const {
    draft.Return(has_channels_first ? draft.Transposed(value, Joined({{0, rank() - 1}, Range(1, rank() - 1)})) : value);
  }

  std::string Window() const {
    return absl::StrCat("strides=", Listed(strides), ", dilations=", Listed(dilations), ", pad_before=", Listed(pads),
                        ", pad_after=", Listed(pads));
  }

  int64_t batch, channels;
  Numbers size, kernel, strides, dilations, pads;
  bool has_channels_first;
  Numbers places;
};

}  // namespace

void WriteConv(Settings& settings, Draft& draft) {
  const Image image(settings);
  const int64_t filters = settings.Number("filters"), groups = settings.Number("groups", 1);
  settings.Require(image.channels % groups == 0 && filters % groups == 0, "groups must divide channels and filters");
  const std::vector<std::string> epilogue = Draft::ReadEpilogue(settings);
  settings.Require(epilogue.empty() || epilogue.back() != "reduce", "reduce is only an epilogue of products");
  draft.ReadBackward(settings, true);
  draft.ReadWeights(settings);
  const std::string x = image.Input(draft),
                    w = draft.Weight(Joined({{filters, image.channels / groups}, image.kernel}));
  const std::string y = draft.Let("R.nn.conv(", x, ", ", w, ", ", image.Window(), ", groups=", groups, ")");
  image.Return(draft, draft.WithEpilogue(y, Joined({{image.batch}, image.places, {filters}}), epilogue));
}

void WritePool(Settings& settings, Draft& draft) {
  const Image image(settings);
  const std::string kind = settings.OneOf("kind", {"max", "average"});
  draft.ReadBackward(settings, false);
  image.Return(draft, draft.Let("R.nn.", kind, "_pool(", image.Input(draft), ", kernel=", Listed(image.kernel), ", ",
                                image.Window(), ")"));
}

void WriteImageToColumn(Settings& settings, Draft& draft) {
  const Image image(settings);
  draft.Return(
      draft.Let("R.nn.windows(", image.Input(draft), ", kernel=", Listed(image.kernel), ", ", image.Window(), ")"));
}

void WriteColumnToImage(Settings& settings, Draft& draft) {
  const Image image(settings);
  const std::string windows = draft.Input(Joined({{image.batch}, image.places, image.kernel, {image.channels}}));
  const std::string matrix =
      draft.Let("R.reshape(", windows, ", [", image.batch, ", ", absl::StrJoin(image.places, " * "), ", -1])");
  image.Return(draft, draft.Let("R.nn.overlap_add(", matrix, ", image=", Listed(image.size),
                                ", kernel=", Listed(image.kernel), ", ", image.Window(), ")"));
}

}  // namespace kiln::profile
