// Prints the five likeliest labels of a photograph, by an ImageNet classifier such as ResNet-18:
//
//   classify MODEL.so IMAGE.ppm LABELS.txt
//
// The image is a binary PPM, as `convert photo.jpg photo.ppm` writes it, and the labels are one to a line.
#include <kiln/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSide = 224, kShown = 5, kLongestSide = 1 << 14 };

static const float kMean[3] = {0.485F, 0.456F, 0.406F};
static const float kDeviation[3] = {0.229F, 0.224F, 0.225F};

static void Fail(const char* what, const char* why) {
  fprintf(stderr, "error: %s: %s\n", what, why);
  exit(1);
}

static int ReadHeaderNumber(FILE* file) {
  int number = 0;
  while (fscanf(file, "%5d", &number) == 0 && getc(file) == '#') {
    if (fscanf(file, "%*[^\n]") == EOF) break;  // A comment.
  }
  return number;
}

static unsigned char* ReadImage(const char* path, int* width, int* height) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || getc(file) != 'P' || getc(file) != '6') Fail(path, "cannot read it as a binary PPM");
  *width = ReadHeaderNumber(file);
  *height = ReadHeaderNumber(file);
  const int is_sound = *width > 0 && *width <= kLongestSide && *height > 0 && *height <= kLongestSide;
  if (!is_sound || ReadHeaderNumber(file) != 255 || getc(file) == EOF) Fail(path, "expected 8 bits to a colour");
  const size_t bytes = (size_t)*width * *height * 3;
  unsigned char* pixels = malloc(bytes);
  if (pixels == NULL || fread(pixels, 1, bytes, file) != bytes) Fail(path, "cannot read its pixels");
  fclose(file);
  return pixels;
}

// Scales the central square to the model's size, with each output the mean of the pixels under it.
static void Prepare(const unsigned char* pixels, int width, int height, float planes[3][kSide][kSide]) {
  const int side = width < height ? width : height;
  const int box = (side + kSide - 1) / kSide;
  for (int channel = 0; channel < 3; ++channel) {
    for (int i = 0; i < kSide * kSide; ++i) {
      const int top = (height - side) / 2 + i / kSide * side / kSide;
      const int left = (width - side) / 2 + i % kSide * side / kSide;
      float sum = 0;
      for (int j = 0; j < box * box; ++j)
        sum += pixels[((size_t)(top + j / box) * width + left + j % box) * 3 + channel];
      planes[channel][i / kSide][i % kSide] = (sum / (float)(box * box * 255) - kMean[channel]) / kDeviation[channel];
    }
  }
}

static void PrintLabel(const char* path, int64_t index, float score) {
  char line[256] = "";
  FILE* file = fopen(path, "r");
  for (int64_t i = 0; i <= index; ++i) {
    if (file == NULL || fgets(line, sizeof line, file) == NULL) Fail(path, "expected a line for each class");
  }
  fclose(file);
  printf("%8.3f  %.*s\n", score, (int)strcspn(line, "\r\n"), line);
}

int main(int argc, char** argv) {
  if (argc != 4) Fail("usage", "classify MODEL.so IMAGE.ppm LABELS.txt");
  static float planes[3][kSide][kSide];
  int width = 0;
  int height = 0;
  unsigned char* pixels = ReadImage(argv[2], &width, &height);
  Prepare(pixels, width, height, planes);
  free(pixels);

  int64_t shape[] = {1, 3, kSide, kSide};
  const DLTensor image = {.data = planes, .device = {kDLCPU, 0}, .ndim = 4, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  KilnModel* model = NULL;
  KilnSession* session = NULL;
  if (KilnModelLoad(argv[1], NULL, &model) || KilnSessionCreate(model, NULL, &session) ||
      KilnSessionRun(session, &image, 1, NULL, 0)) {
    Fail("kiln", KilnLastError());
  }

  const DLTensor* result = KilnSessionResult(session, 0);
  if (result == NULL || result->ndim != 2 || result->dtype.code != kDLFloat || result->dtype.bits != 32) {
    Fail(argv[1], "expected a row of float32 scores");
  }
  float* scores = result->data;
  for (int place = 0; place < kShown && place < result->shape[1]; ++place) {
    int64_t best = 0;
    for (int64_t i = 1; i < result->shape[1]; ++i) best = scores[i] > scores[best] ? i : best;
    PrintLabel(argv[3], best, scores[best]);
    scores[best] = -1e30F;
  }
  KilnSessionFree(session);
  KilnModelFree(model);
  return 0;
}
