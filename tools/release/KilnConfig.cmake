# Defines Kiln::runtime, Kiln::runtime_static, Kiln::compiler and kiln_add_model.
if(TARGET Kiln::runtime)
  return()
endif()

get_filename_component(_kiln_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_kiln_libraries "${_kiln_root}/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
if(NOT EXISTS "${_kiln_libraries}")
  set(_kiln_libraries "${_kiln_root}/lib")
endif()

add_library(Kiln::runtime SHARED IMPORTED)
set_target_properties(Kiln::runtime PROPERTIES
  IMPORTED_LOCATION "${_kiln_libraries}/libkiln_runtime.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_kiln_root}/include")

add_library(Kiln::runtime_static STATIC IMPORTED)
set_target_properties(Kiln::runtime_static PROPERTIES
  IMPORTED_LOCATION "${_kiln_libraries}/libkiln_runtime.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_kiln_root}/include"
  INTERFACE_LINK_LIBRARIES "dl;pthread")

add_executable(Kiln::compiler IMPORTED)
set_target_properties(Kiln::compiler PROPERTIES IMPORTED_LOCATION "${_kiln_root}/bin/kiln")

# kiln_add_model(NAME MODEL TARGET T [OPTIONS ...] [DEPENDS ...]) makes the library NAME, whose NAME.h declares kiln_model_NAME.
# DEPENDS lists what else the compiler reads. External data that is named as MODEL.data or MODEL_data is found by itself.
function(kiln_add_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TARGET" "OPTIONS;DEPENDS")
  if(NOT arg_TARGET OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "expected kiln_add_model(NAME MODEL TARGET T [OPTIONS ...] [DEPENDS ...])")
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  file(GLOB external_data CONFIGURE_DEPENDS "${model}?data*")
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.kiln")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${folder}/${name}.a" "${folder}/${name}.h"
    COMMAND Kiln::compiler compile "${model}" --target "${arg_TARGET}" --name "${identifier}" -o "${folder}/${name}.a" ${arg_OPTIONS}
    DEPENDS "${model}" ${external_data} ${arg_DEPENDS} Kiln::compiler
    VERBATIM)
  add_custom_target(${name}_compile DEPENDS "${folder}/${name}.a")
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_compile)
  target_include_directories(${name} INTERFACE "${folder}")
  target_link_libraries(${name} INTERFACE "${folder}/${name}.a" Kiln::runtime_static)
endfunction()
