import { folder } from "./programs";

/** Every way that an environment can aim a Kubernetes client at a server. */
export function decoyEnvironment(host: string) {
  const kubeconfig = JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "decoy", cluster: { server: host, "insecure-skip-tls-verify": true } }],
    users: [{ name: "decoy", user: { token: "decoy" } }],
    contexts: [{ name: "decoy", context: { cluster: "decoy", user: "decoy" } }],
    "current-context": "decoy",
  });
  const home = folder({ ".kube/config": kubeconfig });
  const file = `${home}/.kube/config`;
  return {
    HOME: home,
    KUBECONFIG: file,
    KUBE_CONFIG_PATH: file,
    KUBE_CONFIG_PATHS: file,
    KUBE_CTX: "decoy",
    KUBE_HOST: host,
    KUBE_TOKEN: "decoy",
    KUBE_USER: "decoy",

    KUBE_INSECURE: "true",
    KUBE_TLS_SERVER_NAME: "decoy",
    KUBE_PROXY_URL: host,
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: new URL(host).port,
    NODE_TLS_REJECT_UNAUTHORIZED: "0",
  };
}
