// Entries written by hand the way that the compiler would generate them. sample_artifact.h says what they compute.
#include <stddef.h>

#include "ffi/abi.h"

// WriteSampleArtifact finds this text and puts a payload in its place.
__attribute__((aligned(4096))) static const char kPayload[16384] = "room for the payload";

typedef struct {
  const float* x;
  float factor;
  float* scaled;
  int64_t rows;
} Scale;

static int32_t ScaleRows(KilnContext* context, void* closure, int32_t worker, int32_t count, void* scratch) {
  const Scale* scale = closure;
  volatile float* staged = scratch;
  if ((uintptr_t)scratch % kKilnAlignment != 0) return 1;
  for (int64_t i = 2 * (scale->rows * worker / count); i < 2 * (scale->rows * (worker + 1) / count); ++i) {
    *staged = scale->x[i] * scale->factor;
    scale->scaled[i] = *staged;
  }
  return 0;
}

static int32_t Echo(KilnContext* context, const KilnAny* args, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    if (context->output_value(context, i, &args[i]) != 0) return 1;
  }
  return 0;
}

static int32_t Main(KilnContext* context, const void* weights, const KilnAny* args, int32_t count) {
  // The shim reaches only the first entry, so a weight of zero turns that into the echo.
  if (*(const float*)weights == 0) return Echo(context, args, count);
  const int64_t rows = args[0].tensor->shape[0];
  const float* bias = args[1].tensor->data;
  float* scaled = context->arena(context, kKilnHostDevice, rows * 2 * (int64_t)sizeof(float));
  float* y = context->output(context, 0, 2, args[0].tensor->shape);
  if (scaled == NULL || y == NULL) return 1;
  // Shows up in the result if `y` is one of the inputs.
  for (int64_t i = 0; i < 2 * rows; ++i) y[i] = 0;

  if (context->mark) context->mark(context, 0);
  Scale scale = {args[0].tensor->data, *(const float*)weights, scaled, rows};
  if (context->parallel(context, ScaleRows, &scale, sizeof(float), rows) != 0) return 1;
  if (context->mark) context->mark(context, 1);
  for (int64_t i = 0; i < 2 * rows; ++i) y[i] += scaled[i] + bias[i / 2];
  if (context->mark) context->mark(context, -1);
  return 0;
}

static int32_t RefuseOddCount(KilnContext* context, void* closure, int32_t worker, int32_t count, void* scratch) {
  const int64_t* length = closure;
  if (*length % 2 == 0) return 0;
  context->fail(context, kKilnIndexError, "{{count}} is {}", length, 1);
  return 1;
}

static int32_t Range(KilnContext* context, const void* weights, const KilnAny* args, int32_t count) {
  int64_t length = *(const int64_t*)args[0].tensor->data;
  float* kept = context->allocate(context, kKilnHostDevice, length * (int64_t)sizeof(float));
  if (kept == NULL) return 1;
  if (context->parallel(context, RefuseOddCount, &length, 0, INT64_MAX) != 0) return 1;
  for (int64_t i = 0; i < length; ++i) kept[i] = (float)i;

  // One reference remains, so the next block must be another.
  context->retain(context, kept);
  context->release(context, kept);
  float* other = context->allocate(context, kKilnHostDevice, length * (int64_t)sizeof(float));
  float* range = context->output(context, 0, 1, &length);
  if (other == NULL || range == NULL) return 1;
  for (int64_t i = 0; i < length; ++i) other[i] = -1;
  for (int64_t i = 0; i < length; ++i) range[i] = kept[i];
  context->release(context, other);
  context->release(context, kept);
  return 0;
}

static int32_t Reverse(KilnContext* context, const void* weights, const KilnAny* args, int32_t count) {
  const KilnSequence* items = args[0].sequence;
  const KilnAny length = {.kind = kKilnInt, .integer = items->count};
  if (context->output_value(context, 1, &length) != 0) return 1;
  if (args[1].kind == kKilnNone) return context->output_value(context, 0, NULL);

  if (context->output_sequence(context, 0) != 0) return 1;
  for (int64_t index = items->count - 1; index >= 0; --index) {
    const DLTensor* item = items->items[index].tensor;
    float* scaled = context->output_item(context, 0, item->ndim, item->shape);
    if (scaled == NULL) return 1;
    int64_t size = 1;
    for (int32_t axis = 0; axis < item->ndim; ++axis) size *= item->shape[axis];
    if (context->mark) context->mark(context, 0);
    for (int64_t i = 0; i < size; ++i) scaled[i] = ((const float*)item->data)[i] * (float)args[1].real;
  }
  if (context->mark) context->mark(context, -1);
  return 0;
}

static int32_t Step(KilnContext* context, const void* weights, const KilnAny* args, int32_t count) {
  float* state = args[0].tensor->data;
  for (int i = 0; i < 2; ++i) state[i] += ((const float*)args[1].tensor->data)[i];
  ++*(int*)args[2].handle;
  return 0;
}

static int32_t Relay(KilnContext* context, const void* weights, const KilnAny* args, int32_t count) {
  DLTensor y = *args[1].tensor;
  y.data = context->output(context, 0, 1, y.shape);
  if (y.data == NULL) return 1;
  const KilnAny passed[] = {
      args[1], {.kind = kKilnTensor, .tensor = &y}, {.kind = kKilnInt, .integer = 7}, {.kind = kKilnInt, .integer = 1}};
  KilnAny result = {0};
  return context->call(context, args[0].handle, passed, 4, &result);
}

static const KilnEntry kEntries[] = {Main, Range, Reverse, Step, Relay};
const KilnLinkedModel __kiln_model = {kPayload, kEntries, sizeof(kEntries) / sizeof(kEntries[0])};
