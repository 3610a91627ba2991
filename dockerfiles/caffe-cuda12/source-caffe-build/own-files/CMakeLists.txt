# Takes the place of Caffe's own, which asks nvcc for GPUs that it no longer knows. Most forks kept
# only the Makefile working, so this compiles what that does: every source file in the tree.
cmake_minimum_required(VERSION 3.20)
project(Caffe CXX)
option(CPU_ONLY "Leave CUDA out" OFF)

set(schema "${CMAKE_SOURCE_DIR}/src/caffe/proto/caffe.proto")
set(package "${CMAKE_SOURCE_DIR}/python/caffe")
if(NOT EXISTS "${schema}" OR NOT EXISTS "${package}/_caffe.cpp")
  message(FATAL_ERROR "This is not Caffe's source: it lacks src/caffe/proto/caffe.proto or \
python/caffe/_caffe.cpp. For a git submodule, run `git submodule update --init --recursive`.")
endif()

# The libraries are conda-forge's, beside Python.
set(conda "${CMAKE_PREFIX_PATH}")
set(Python_EXECUTABLE "${conda}/bin/python")
find_package(Python REQUIRED COMPONENTS Interpreter Development NumPy)
include_directories(SYSTEM "${conda}/include" "${conda}/include/opencv4"
                    ${Python_INCLUDE_DIRS} ${Python_NumPy_INCLUDE_DIRS})
link_directories("${conda}/lib")
add_link_options("LINKER:--as-needed")
set(CMAKE_INSTALL_RPATH "${CMAKE_INSTALL_PREFIX}/lib" "${conda}/lib")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CUDA_STANDARD 14)
add_compile_options(-w)
add_compile_definitions(CAFFE_VERSION=1.0.0 WITH_PYTHON_LAYER
                        USE_OPENCV USE_LEVELDB USE_LMDB USE_HDF5)
# glibc 2.34 made this a call, and Boost 1.72 tests it with #if.
add_compile_definitions(PTHREAD_STACK_MIN=16384)

set(generated "${CMAKE_BINARY_DIR}/include/caffe/proto")
file(MAKE_DIRECTORY "${generated}" "${package}/proto")
file(TOUCH "${package}/proto/__init__.py")
execute_process(COMMAND "${conda}/bin/protoc" "--proto_path=${CMAKE_SOURCE_DIR}/src/caffe/proto"
                "--cpp_out=${generated}" "--python_out=${package}/proto" "${schema}"
                COMMAND_ERROR_IS_FATAL ANY)
include_directories("${CMAKE_BINARY_DIR}/include" include src)

file(GLOB_RECURSE sources src/caffe/*.cpp)
file(GLOB tools tools/*.cpp)
if(CPU_ONLY)
  add_compile_definitions(CPU_ONLY)
else()
  enable_language(CUDA)  # its targets are those in $CUDAARCHS
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  include_directories(SYSTEM ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  link_directories(${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  file(GLOB_RECURSE kernels src/caffe/*.cu)
  list(APPEND sources ${kernels})
  set(cuda_libraries cudart cublas curand)
endif()
list(FILTER sources EXCLUDE REGEX "/src/caffe/test/")

# OpenCV 4 moved names such as CV_LOAD_IMAGE_COLOR to headers of their own.
set(opencv_3_names -include opencv2/imgproc/imgproc_c.h
    -include opencv2/imgcodecs/legacy/constants_c.h -include opencv2/videoio/legacy/constants_c.h)
foreach(file IN LISTS sources tools)
  file(STRINGS "${file}" uses REGEX "CV_[A-Z]")
  if(uses AND file MATCHES "[.]cpp$")
    set_source_files_properties("${file}" PROPERTIES COMPILE_OPTIONS "${opencv_3_names}")
  endif()
endforeach()

add_library(caffe SHARED ${sources} "${generated}/caffe.pb.cc")
target_link_libraries(caffe PUBLIC ${cuda_libraries} openblas protobuf glog gflags
    hdf5_hl hdf5 lmdb leveldb snappy pthread
    boost_system boost_thread boost_filesystem boost_regex
    boost_python${Python_VERSION_MAJOR}${Python_VERSION_MINOR}
    opencv_core opencv_imgproc opencv_imgcodecs opencv_highgui opencv_videoio)
install(TARGETS caffe)
install(DIRECTORY include/caffe "${CMAKE_BINARY_DIR}/include/caffe" TYPE INCLUDE
        PATTERN "*.cc" EXCLUDE)

add_library(pycaffe MODULE "${package}/_caffe.cpp")
target_link_libraries(pycaffe caffe)
set_target_properties(pycaffe PROPERTIES
    PREFIX "" OUTPUT_NAME _caffe LIBRARY_OUTPUT_DIRECTORY "${package}")

foreach(file IN LISTS tools)
  get_filename_component(name "${file}" NAME_WE)
  add_executable(${name}-tool "${file}")
  target_link_libraries(${name}-tool caffe Python::Python)  # for layers written in Python
  set_target_properties(${name}-tool PROPERTIES OUTPUT_NAME ${name})
  install(TARGETS ${name}-tool)
endforeach()
