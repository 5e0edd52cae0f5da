# Access to the type of a DLPack tensor, for the floats that `numpy.from_dlpack` does not take.

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid


# The leading fields of DLTensor and DLManagedTensorVersioned, as version 1 of dlpack.h has them.
cdef struct DLTensor:
    void *data
    int32_t device_type
    int32_t device_id
    int32_t ndim
    unsigned char type_code

cdef struct DLManagedTensorVersioned:
    int32_t major
    int32_t minor
    void *manager_ctx
    void *deleter
    int64_t flags
    DLTensor tensor

cdef enum:
    DL_UINT = 1


def relabel_as_unsigned(capsule, type_codes):
    """Return an unused capsule's type code, and make it unsigned if it is among `type_codes`."""
    cdef DLTensor *tensor
    cdef DLManagedTensorVersioned *managed
    if PyCapsule_IsValid(capsule, "dltensor_versioned"):
        managed = <DLManagedTensorVersioned *>PyCapsule_GetPointer(capsule, "dltensor_versioned")
        if managed.major != 1:
            raise BufferError(f"DLPack {managed.major} is not supported.")
        tensor = &managed.tensor
    else:
        tensor = <DLTensor *>PyCapsule_GetPointer(capsule, "dltensor")
    type_code = tensor.type_code
    if type_code in type_codes:
        tensor.type_code = DL_UINT
    return type_code
