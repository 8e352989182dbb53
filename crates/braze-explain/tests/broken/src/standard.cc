#if __cplusplus < 202002L
#error "This library needs C++20."
#endif
