# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_KILN_IS_UNPACKED && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(kiln_examples C CXX)

find_package(Kiln REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Kiln::runtime)

add_executable(embed embed.cc)
target_compile_features(embed PRIVATE cxx_std_17)
target_link_libraries(embed PRIVATE Kiln::runtime_static)
