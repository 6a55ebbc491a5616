// Every message that flopwise sends to Metal, with its exact type.
#pragma once

#include "devices/metal/objc.h"

namespace fw::devices::metal {

// clang-format off
/// Our name, the receiver, the selector, and the type. What `alloc` gives must go to an `init`.
#define FW_METAL_MESSAGES(X)                                                                       \
    X(alloc, NSObject, "alloc", Id())                                                              \
    X(responds_to, NSObject, "respondsToSelector:", bool(Selector))                                \
    X(string_with, NSString, "stringWithUTF8String:", Id(const char*))                             \
    X(characters_of, NSString, "UTF8String", const char*())                                        \
    X(count, NSArray, "count", UInt())                                                             \
    X(object_at, NSArray, "objectAtIndex:", Id(UInt))                                              \
    X(description_of, NSError, "localizedDescription", Id())                                       \
    X(name_of, MTLDevice, "name", Id())                                                            \
    X(has_unified_memory, MTLDevice, "hasUnifiedMemory", bool())                                   \
    X(largest_buffer, MTLDevice, "maxBufferLength", UInt())                                        \
    X(group_memory, MTLDevice, "maxThreadgroupMemoryLength", UInt())                               \
    X(working_set, MTLDevice, "recommendedMaxWorkingSetSize", UInt())                              \
    X(new_queue, MTLDevice, "newCommandQueue", Owned())                                            \
    X(new_buffer, MTLDevice, "newBufferWithLength:options:", Owned(UInt, UInt))                    \
    X(new_buffer_over, MTLDevice, "newBufferWithBytesNoCopy:length:options:deallocator:",          \
      Owned(void*, UInt, UInt, Block))                                                             \
    X(new_library, MTLDevice, "newLibraryWithSource:options:error:", Owned(Id, Id, Id*))           \
    X(new_pipeline, MTLDevice, "newComputePipelineStateWithFunction:options:reflection:error:",    \
      Owned(Id, UInt, Id*, Id*))                                                                   \
    X(init, MTLCompileOptions, "init", Owned())                                                    \
    X(set_language_version, MTLCompileOptions, "setLanguageVersion:", void(UInt))                  \
    X(set_fast_math, MTLCompileOptions, "setFastMathEnabled:", void(bool))                         \
    X(set_math_mode, MTLCompileOptions, "setMathMode:", void(Int))                                 \
    X(set_math_functions, MTLCompileOptions, "setMathFloatingPointFunctions:", void(Int))          \
    X(new_function, MTLLibrary, "newFunctionWithName:", Owned(Id))                                 \
    X(largest_group, MTLComputePipelineState, "maxTotalThreadsPerThreadgroup", UInt())             \
    X(execution_width, MTLComputePipelineState, "threadExecutionWidth", UInt())                    \
    X(bindings_of, MTLComputePipelineReflection, "bindings", Id())                                 \
    X(binding_type, MTLBinding, "type", Int())                                                     \
    X(binding_slot, MTLBinding, "index", UInt())                                                   \
    X(binding_bytes, MTLBufferBinding, "bufferDataSize", UInt())                                   \
    X(contents_of, MTLBuffer, "contents", void*())                                                 \
    X(command_buffer, MTLCommandQueue, "commandBuffer", Id())                                      \
    X(compute_encoder, MTLCommandBuffer, "computeCommandEncoder", Id())                            \
    X(blit_encoder, MTLCommandBuffer, "blitCommandEncoder", Id())                                  \
    X(commit, MTLCommandBuffer, "commit", void())                                                  \
    X(wait_for, MTLCommandBuffer, "waitUntilCompleted", void())                                    \
    X(status_of, MTLCommandBuffer, "status", UInt())                                               \
    X(error_of, MTLCommandBuffer, "error", Id())                                                   \
    X(end_encoding, MTLCommandEncoder, "endEncoding", void())                                      \
    X(set_pipeline, MTLComputeCommandEncoder, "setComputePipelineState:", void(Id))                \
    X(set_buffer, MTLComputeCommandEncoder, "setBuffer:offset:atIndex:", void(Id, UInt, UInt))     \
    X(set_bytes, MTLComputeCommandEncoder, "setBytes:length:atIndex:",                             \
      void(const void*, UInt, UInt))                                                               \
    X(dispatch, MTLComputeCommandEncoder, "dispatchThreadgroups:threadsPerThreadgroup:",           \
      void(Size, Size))                                                                            \
    X(copy, MTLBlitCommandEncoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", \
      void(Id, UInt, Id, UInt, UInt))                                                              \
    X(describe_matrix, MPSMatrixDescriptor, "matrixDescriptorWithRows:columns:rowBytes:dataType:", \
      Id(UInt, UInt, UInt, std::uint32_t))                                                         \
    X(init_matrix, MPSMatrix, "initWithBuffer:offset:descriptor:", Owned(Id, UInt, Id))            \
    X(init_product, MPSMatrixMultiplication,                                                       \
      "initWithDevice:transposeLeft:transposeRight:resultRows:r"                                   \
      "esultColumns:interiorColumns:alpha:beta:", Owned(Id, bool, bool, UInt, UInt, UInt, double, double)) \
    X(encode_product, MPSMatrixMultiplication,                                                     \
      "encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:", void(Id, Id, Id, Id))

#define FW_METAL_CONSTANTS(X)                                                                      \
    X(MTLResourceStorageModeShared, 0)                                                             \
    X(MTLLanguageVersion2_4, 0x20004)                                                              \
    X(MTLMathModeSafe, 0)                                                                          \
    X(MTLMathFloatingPointFunctionsPrecise, 1)                                                     \
    X(MTLPipelineOptionBindingInfo, 1)                                                             \
    X(MTLBindingTypeBuffer, 0)                                                                     \
    X(MTLCommandBufferStatusCompleted, 4)                                                          \
    X(MTLCommandBufferStatusError, 5)                                                              \
    X(MPSDataTypeFloat32, 0x10000020)
// clang-format on

#define FW_METAL_CONSTANT(name, value) constexpr std::uint32_t name = value;
FW_METAL_CONSTANTS(FW_METAL_CONSTANT)

/// A kernel's buffers, of which a block of bytes takes one; and the size of that block.
constexpr std::size_t buffer_slots = 31;
constexpr std::size_t most_inline_bytes = 4096;

/// The libraries to load.
struct Frameworks {
    std::string objc;
    std::string metal;
    std::string performance_shaders;
    /// Without it in the process, there is no default device.
    std::string graphics;
};

struct Api {
    /// Throws a device error if Metal is not there.
    explicit Api(Frameworks paths);

    const Frameworks frameworks;
    const Runtime runtime;
    Id (*MTLCopyAllDevices)() = nullptr;
    Id (*MTLCreateSystemDefaultDevice)() = nullptr;

#define FW_METAL_MESSAGE(name, receiver, selector, ...) \
    const Message<__VA_ARGS__> name{runtime, selector};
    FW_METAL_MESSAGES(FW_METAL_MESSAGE)

    /// Each needs a Pool.
    std::string text_of(Id string) const;
    std::string message_of(Id error) const;
    Id string(const std::string& text) const;
    Id allocate(const char* class_name) const { return alloc(runtime.class_named(class_name)); }
};

/// Throws a device error that names it.
SharedLibrary open_framework(const std::string& path);

}  // namespace fw::devices::metal
