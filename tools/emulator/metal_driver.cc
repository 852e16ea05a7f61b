// The Objective-C runtime, and the classes of Foundation and Metal that the runtime uses. A message that a class lacks
// is a failed CHECK, as is a kernel that gets the address of a buffer that was not declared.
#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "ir/node/status.h"
#include "tools/emulator/drivers.h"
#include "tools/emulator/memory.h"
#include "tools/emulator/modules.h"

namespace kiln::emulator {
namespace {

using Selector = const char*;
using Methods = std::map<std::string_view, void*>;

constexpr size_t kMostInlineBytes = 4096;
constexpr size_t kMostThreadgroupBytes = size_t{32} * 1024;
constexpr size_t kMostThreads = 1024;

struct Object {
  virtual ~Object() = default;
  virtual const Methods& methods() const = 0;
};

// What has been lent, for each pool that is open.
thread_local std::vector<std::vector<std::unique_ptr<Object>>> pools;

template <class T>
T* Lend(T* object) {
  CHECK(!pools.empty()) << "an object was lent outside any autorelease pool";
  pools.back().emplace_back(object);
  return object;
}

// A method takes its object and the selector first.
template <class Lambda>
void* Method(Lambda lambda) {
  return reinterpret_cast<void*>(+lambda);
}

// An object whose class has the methods `T::Declare()`, and `release`.
template <class T>
struct Instance : Object {
  const Methods& methods() const override {
    static const Methods all = [] {
      Methods declared = T::Declare();
      declared.emplace("release", Method([](T* self, Selector) { delete self; }));
      return declared;
    }();
    return all;
  }
};

struct String : Instance<String> {
  explicit String(std::string_view text) : text(text) {}

  // It is its own error.
  static Methods Declare() {
    return {{"UTF8String", Method([](String* self, Selector) { return self->text.c_str(); })},
            {"localizedDescription", Method([](String* self, Selector) { return self; })}};
  }

  std::string text;
};

struct Options : Instance<Options> {
  static Methods Declare() {
    return {
        {"setFastMathEnabled:", Method([](Options* self, Selector, bool enabled) { self->has_fast_math = enabled; })},
        {"setLanguageVersion:", Method([](Options* self, Selector, size_t version) { self->version = version; })}};
  }

  bool has_fast_math = true;
  size_t version = 0;
};

// A function, and the pipeline of one.
struct Function : Instance<Function> {
  static Methods Declare() {
    return {{"maxTotalThreadsPerThreadgroup", Method([](Function*, Selector) { return kMostThreads; })}};
  }

  Kernel kernel;
  std::string name;
};

struct Library : Instance<Library> {
  static Methods Declare() {
    return {{"newFunctionWithName:", Method([](Library* self, Selector, String* name) -> Function* {
               const std::optional<Kernel> kernel = self->module->Find(name->text);
               if (!kernel) return nullptr;
               auto* function = new Function();
               function->kernel = *kernel;
               function->name = name->text;
               return function;
             })}};
  }

  const Module* module;
};

struct Buffer : Instance<Buffer> {
  explicit Buffer(char* contents) : contents(contents) {}
  ~Buffer() override { Free(contents); }

  static Methods Declare() {
    return {{"contents", Method([](Buffer* self, Selector) { return self->contents; })},
            {"gpuAddress", Method([](Buffer* self, Selector) { return reinterpret_cast<uint64_t>(self->contents); })}};
  }

  char* contents;
};

struct Size {
  size_t width, height, depth;
};

// A command buffer, and its one encoder. It runs nothing until it is committed.
struct Commands : Instance<Commands> {
  struct Dispatch {
    const Function* function = nullptr;
    std::vector<uint64_t> words;
    Grid grid = {};
  };

  static Methods Declare() {
    return {
        {"computeCommandEncoder", Method([](Commands* self, Selector) {
           self->is_encoding = true;
           return self;
         })},
        {"useResources:count:usage:",
         Method([](Commands* self, Selector, Buffer** buffers, size_t count, size_t /*usage*/) {
           for (size_t i = 0; i < count; ++i) self->declared.push_back(buffers[i]->contents);
         })},
        {"setComputePipelineState:",
         Method([](Commands* self, Selector, Function* function) { self->next.function = function; })},
        {"setBytes:length:atIndex:",
         Method([](Commands* self, Selector, const uint64_t* words, size_t bytes, size_t index) {
           CHECK(index == 0 && bytes > 0 && bytes <= kMostInlineBytes);
           const size_t count = bytes / sizeof(uint64_t);
           self->next.words.assign(words, words + count);
         })},
        {"setThreadgroupMemoryLength:atIndex:", Method([](Commands* self, Selector, size_t bytes, size_t index) {
           CHECK(index == 0 && bytes % 16 == 0);
           self->next.grid.shared_bytes = static_cast<int64_t>(bytes);
         })},
        {"dispatchThreadgroups:threadsPerThreadgroup:",
         Method([](Commands* self, Selector, Size blocks, Size threads) { self->Add(blocks, threads); })},
        {"endEncoding", Method([](Commands* self, Selector) { self->is_encoding = false; })},
        {"commit", Method([](Commands* self, Selector) {
           CHECK(!self->is_encoding);
           self->committed = std::move(self->encoded);
         })},
        {"waitUntilCompleted", Method([](Commands* self, Selector) { self->Run(); })},
        {"error", Method([](Commands* self, Selector) {
           return self->status.ok() ? nullptr : Lend(new String(self->status.message()));
         })},
    };
  }

  void Add(const Size& blocks, const Size& threads) {
    CHECK(is_encoding && blocks.height * blocks.depth * threads.height * threads.depth == 1);
    for (const uint64_t word : next.words) {
      const char* buffer = AllocationHolding(word, 1);
      CHECK(buffer == nullptr || std::ranges::count(declared, buffer) > 0)
          << next.function->name << " uses a buffer that is not resident";
    }
    next.grid.blocks = static_cast<int64_t>(blocks.width);
    next.grid.threads = static_cast<int64_t>(threads.width);
    encoded.push_back(next);
  }

  void Run() {
    for (Dispatch& dispatch : committed) {
      void* buffers[] = {dispatch.words.data()};
      const bool fits = std::cmp_less_equal(dispatch.grid.shared_bytes, kMostThreadgroupBytes);
      if (status.ok())
        status = WithContext(fits ? RunGrid(dispatch.function->kernel, dispatch.grid, buffers)
                                  : Error("it takes too much threadgroup memory"),
                             "`", dispatch.function->name, "`");
    }
  }

  bool is_encoding = false;
  std::vector<const char*> declared;
  Dispatch next;
  std::vector<Dispatch> encoded, committed;
  absl::Status status;
};

struct CommandQueue : Instance<CommandQueue> {
  static Methods Declare() {
    return {{"commandBuffer", Method([](CommandQueue*, Selector) { return Lend(new Commands()); })}};
  }
};

// It is also the array of all devices.
struct Device : Instance<Device> {
  static Methods Declare() {
    return {
        {"count", Method([](Device*, Selector) { return size_t{1}; })},
        {"objectAtIndex:", Method([](Device* self, Selector, size_t /*index*/) { return self; })},
        {"name", Method([](Device*, Selector) { return Lend(new String("the emulator")); })},
        {"supportsFamily:", Method([](Device*, Selector, int64_t family) {
           return (family >= 1001 && family <= 1007) || family == 5001;
         })},
        {"newCommandQueue", Method([](Device*, Selector) { return new CommandQueue(); })},
        {"newBufferWithLength:options:", Method([](Device*, Selector, size_t bytes, size_t /*options*/) {
           char* contents = Allocate(bytes);
           return contents != nullptr ? new Buffer(contents) : nullptr;
         })},
        {"newLibraryWithSource:options:error:",
         Method([](Device*, Selector, String* source, Options* options, String** error) -> Library* {
           const Module* module = Module::WithImage(source->text.c_str());
           if (module == nullptr || options->has_fast_math || options->version < 3 << 16) {
             *error =
                 Lend(new String("the emulator knows only an artifact's source, in Metal 3 and without fast math"));
             return nullptr;
           }
           auto* library = new Library();
           library->module = module;
           return library;
         })},
        {"newComputePipelineStateWithFunction:error:",
         Method([](Device*, Selector, Function* function, String** /*error*/) { return new Function(*function); })},
    };
  }
};

struct StringClass : Instance<StringClass> {
  static Methods Declare() {
    return {
        {"stringWithUTF8String:", Method([](Object*, Selector, const char* text) { return Lend(new String(text)); })}};
  }
};

struct OptionsClass : Instance<OptionsClass> {
  static Methods Declare() {
    return {{"new", Method([](Object*, Selector) { return new Options(); })}};
  }
};

Object* FindClass(const char* name) {
  static StringClass string;
  static OptionsClass options;
  return std::strcmp(name, "NSString") == 0            ? static_cast<Object*>(&string)
         : std::strcmp(name, "MTLCompileOptions") == 0 ? &options
                                                       : nullptr;
}

void* FindMethod(const Methods* methods, Selector selector) {
  const auto found = methods->find(selector);
  CHECK(found != methods->end()) << "unrecognized selector " << selector;
  return found->second;
}

}  // namespace

void* FindMetalFunction(std::string_view name) {
  static const Methods functions = {
      {"MTLCopyAllDevices", Method([] { return new Device(); })},
      {"objc_getClass", Method(FindClass)},
      {"sel_registerName", Method([](const char* text) { return text; })},
      {"object_getClass", Method([](const Object* object) { return &object->methods(); })},
      {"class_getMethodImplementation", Method(FindMethod)},
      {"objc_autoreleasePoolPush", Method([] { return static_cast<void*>(&pools.emplace_back()); })},
      {"objc_autoreleasePoolPop", Method([](void* /*pool*/) { pools.pop_back(); })},
  };
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : nullptr;
}

}  // namespace kiln::emulator
