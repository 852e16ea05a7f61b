// Objective-C through its runtime's C functions, so that building needs neither Apple's compiler nor its frameworks.
#pragma once

#include <string>

#include "ffi/error.h"
#include "runtime/gpu/driver.h"

namespace kiln::runtime::metal {

using Object = void*;

class ObjectiveC {
 public:
  // Releases, when it ends, the objects that calls in its time have lent.
  class [[nodiscard]] Pool {
   public:
    explicit Pool(const ObjectiveC& runtime) : runtime_(runtime), token_(runtime.push_pool_()) {}
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool() { runtime_.pop_pool_(token_); }

   private:
    const ObjectiveC& runtime_;
    void* token_;
  };

  void Load(DriverLibrary& library) {
    library.Need(find_class_, "objc_getClass");
    library.Need(find_selector_, "sel_registerName");
    library.Need(class_of_, "object_getClass");
    library.Need(find_method_, "class_getMethodImplementation");
    library.Need(push_pool_, "objc_autoreleasePoolPush");
    library.Need(pop_pool_, "objc_autoreleasePoolPop");
  }

  Object Class(const char* name) const { return find_class_(name); }

  // The arguments must have just the types that the method declares. As in the language, nil answers with zero.
  template <class Result = Object, class... Arguments>
  Result Send(Object receiver, const char* message, Arguments... arguments) const {
    if (receiver == nullptr) return Result();
    void* selector = find_selector_(message);
    void* method = find_method_(class_of_(receiver), selector);
    return reinterpret_cast<Result (*)(Object, void*, Arguments...)>(method)(receiver, selector, arguments...);
  }

  void Release(Object object) const { Send<void>(object, "release"); }

  Object String(const std::string& text) const {
    return Send(Class("NSString"), "stringWithUTF8String:", text.c_str());
  }

  std::string Text(Object string) const {
    const char* text = Send<const char*>(string, "UTF8String");
    return text != nullptr ? text : "";
  }

 private:
  Object (*find_class_)(const char*) = nullptr;
  void* (*find_selector_)(const char*) = nullptr;
  Object (*class_of_)(Object) = nullptr;
  void* (*find_method_)(Object, void*) = nullptr;
  void* (*push_pool_)() = nullptr;
  void (*pop_pool_)(void*) = nullptr;
};

}  // namespace kiln::runtime::metal
