/* A library that only satisfies the loader. Of those that are stood in for, the plugin imports from RCCL alone. */
#include <stdio.h>
#include <stdlib.h>

#define ABSENT(name) \
  void name(void) { fputs(#name " is only a stand-in\n", stderr), abort(); }

#ifdef RCCL
ABSENT(ncclAllGather)
ABSENT(ncclAllReduce)
ABSENT(ncclBroadcast)
ABSENT(ncclCommAbort)
ABSENT(ncclCommCount)
ABSENT(ncclCommDeregister)
ABSENT(ncclCommDestroy)
ABSENT(ncclCommGetAsyncError)
ABSENT(ncclCommInitRankConfig)
ABSENT(ncclCommRegister)
ABSENT(ncclCommSplit)
ABSENT(ncclGetErrorString)
ABSENT(ncclGetLastError)
ABSENT(ncclGetUniqueId)
ABSENT(ncclGroupEnd)
ABSENT(ncclGroupStart)
ABSENT(ncclRecv)
ABSENT(ncclReduceScatter)
ABSENT(ncclSend)
#endif
