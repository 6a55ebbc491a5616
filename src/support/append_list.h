#pragma once

#include <atomic>
#include <utility>

#include "support/process.h"

namespace fw {

/// A list that only grows, and so can be searched from any thread without a lock.
template <class T>
class AppendList {
public:
    AppendList() = default;
    ~AppendList() {
        for (const Node* node = head_; node != nullptr;) delete std::exchange(node, node->next);
    }
    AppendList(const AppendList&) = delete;
    AppendList& operator=(const AppendList&) = delete;

    /// The item that matches, which `make` provides if there is none yet.
    template <class Predicate, class Factory>
    T& find_or_add(const Predicate& matches, const Factory& make) {
        if (T* item = find(matches)) return *item;
        const SetupLock lock;
        if (T* item = find(matches)) return *item;
        Node* node = new Node{make(), head_};
        head_.store(node, std::memory_order_release);
        return node->item;
    }

private:
    struct Node {
        T item;
        Node* next;
    };

    template <class Predicate>
    T* find(const Predicate& matches) const {
        for (Node* node = head_.load(std::memory_order_acquire); node != nullptr;
             node = node->next) {
            if (matches(node->item)) return &node->item;
        }
        return nullptr;
    }

    std::atomic<Node*> head_ = nullptr;
};

}  // namespace fw
